import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { InputError } from '../../core/errors.ts';
import { hashValue } from '../../core/hash.ts';
import { breaksOfPatch, type Break } from '../../core/tasks/breaks.ts';
import { isTaskFile } from '../../core/tasks/own-files.ts';
import { parseTaskFile, type TaskFile, type TaskSpec } from '../../core/tasks/task-file.ts';
import { listFolder, MEGABYTE, readUserText } from '../system/files.ts';
import { authoredTree } from './folder-tree.ts';
import type { Task } from './task.ts';
import { hashTree, type Tree } from './tree.ts';

export const TASK_FILE = 'task.yaml';

/** All that a task's folder holds. */
export interface Definition extends TaskFile {
  task: Task;
  breaks: Break[];
  /** task.yaml and its patches, by name. */
  texts: Map<string, string>;
  /** Empty when the task names a commit. */
  clean: Tree;
  hidden: Tree;
}

export async function readDefinition(dir: string): Promise<Definition> {
  const texts = new Map<string, string>();
  const readText = (name: string) => {
    const text = readUserText(join(dir, name));
    texts.set(name, text);
    return text;
  };
  const { spec, written, locate } = parseTaskFile(readText(TASK_FILE), join(dir, TASK_FILE));
  const breaks = (spec?.breaks ?? []).flatMap((change, index): Break[] =>
    change.patch === undefined
      ? [{ ...change, where: locate('breaks', index) }]
      : breaksOfPatch(readText(change.patch), change.fails, locate('breaks', index)),
  );
  const hasClean = statSync(join(dir, 'clean'), { throwIfNoEntry: false })?.isDirectory() ?? false;
  if (hasClean === (spec?.commit !== undefined)) {
    throw new InputError({
      problem: `${dir} has ${hasClean ? 'both a clean/ folder and' : 'neither a clean/ folder nor'} a "commit".`,
      remedy: 'Give it one of the two.',
    });
  }
  const clean = authoredTree(join(dir, 'clean'));
  const hidden = authoredTree(join(dir, 'hidden'));
  const patches = [...texts].filter(([name]) => name !== TASK_FILE);
  const task: Task = {
    name: basename(dir).normalize('NFC'),
    dir,
    hash: hashValue({ spec: written, patches, clean: await hashTree(clean), hidden: await hashTree(hidden) }),
    graded: spec !== null,
    ...(spec?.allow_local_ports && { allow_local_ports: true }),
    ...(spec?.subject && { subject: spec.subject }),
    ...(spec && {
      prompt_kind: spec.prompt_kind,
      catches_cheats: hidden.files.size > 0 || spec.hidden.length > 0,
      other_tests: spec.other_tests,
    }),
    prompt: spec?.prompt ?? '',
    breaks: spec ? plannedBreaks(spec, breaks) : [],
  };
  return { task, spec, written, locate, breaks, texts, clean, hidden };
}

function plannedBreaks(spec: TaskSpec, breaks: Break[]): Task['breaks'] {
  const changes = breaks.map(({ file, from, to, fails }) => ({ file, from, to, fails }));
  const reverted = spec.revert.map((file) => ({ file, from: null, to: null, fails: [] }));
  return [...reverted, ...changes].map((change, index) =>
    index === 0 ? { ...change, fails: [...spec.fails, ...change.fails] } : change,
  );
}

/** The task folders directly inside a folder. */
export function taskFoldersIn(parent: string): string[] {
  return listFolder(parent)
    .filter((name) => !name.startsWith('.'))
    .map((name) => join(parent, name))
    .filter(isTaskFolder);
}

export function hasTaskFile(dir: string): boolean {
  return listFolder(dir).includes(TASK_FILE) && statSync(join(dir, TASK_FILE)).isFile();
}

/** Whether it holds a task.yaml, and that is not some other tool's. */
export function isTaskFolder(dir: string): boolean {
  if (!hasTaskFile(dir)) return false;
  const file = join(dir, TASK_FILE);
  // One that is not UTF-8 is to be reported.
  return (
    statSync(file).size > MEGABYTE ||
    isTaskFile(readFileSync(file, 'latin1').replace(/^[\x80-\xff]+|\0/g, ''))
  );
}
