import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { InputError } from '../../core/errors.ts';
import { hashValue } from '../../core/hash.ts';
import { breaksOfPatch, type Break } from '../../core/tasks/breaks.ts';
import { parseTaskFile, type TaskFile } from '../../core/tasks/task-file.ts';
import { readUserText } from '../system/files.ts';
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
  const { spec, locate } = parseTaskFile(readText(TASK_FILE), join(dir, TASK_FILE));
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
    hash: hashValue({ spec, patches, clean: await hashTree(clean), hidden: await hashTree(hidden) }),
    graded: spec !== null,
    ...(spec?.allow_local_ports && { allow_local_ports: true }),
    prompt: spec?.prompt ?? '',
    breaks: breaks.map(({ file, from, to, fails }) => ({ file, from, to, fails })),
  };
  return { task, spec, locate, breaks, texts, clean, hidden };
}
