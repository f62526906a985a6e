import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { InputError } from '../../core/errors.ts';
import { writeAtomic } from '../system/files.ts';
import { isWithin } from '../system/paths.ts';
import { refusePatterns, type Sandbox } from '../system/sandbox/folders.ts';
import { readDefinition } from './definition.ts';
import type { Task } from './task.ts';
import { writeTree } from './tree.ts';

/** Holds the path of a task's own folder, if that is one which the sandbox would otherwise show. */
const ORIGIN = 'origin.txt';

/** Copies a task into a run's evidence. A task that names a commit keeps only that name. */
export async function freezeTask(task: Task, snapshotDir: string, sandbox: Sandbox): Promise<void> {
  if (existsSync(snapshotDir)) return;
  const { texts, clean, hidden, spec } = await readDefinition(task.dir);
  await createFolder(snapshotDir, async (draft) => {
    for (const [name, text] of texts) writeAtomic(join(draft, name), text);
    if (!spec?.commit) await writeTree(clean, join(draft, 'clean'));
    if (hidden.files.size > 0) await writeTree(hidden, join(draft, 'hidden'));
    const origin = realpathSync(task.dir);
    if (!sandbox.hidden.some((folder) => isWithin(folder, origin))) {
      refusePatterns([origin]);
      writeAtomic(join(draft, ORIGIN), origin);
    }
    if ((await readDefinition(draft)).task.hash === task.hash) return;
    throw new InputError({
      problem: `The task ${task.name} was edited while the run was starting.`,
      remedy: 'Repeat the command.',
    });
  });
}

/** The task's own folder, where it lies outside all that the sandbox hides. */
export function exposedOrigin(snapshotDir: string): string[] {
  const record = join(snapshotDir, ORIGIN);
  return existsSync(record) ? [readFileSync(record, 'utf8')] : [];
}

/** The folder appears whole or not at all. */
export async function createFolder(
  dir: string,
  fill: (draft: string) => void | Promise<void>,
): Promise<void> {
  const draft = join(dirname(dir), `.${basename(dir)}.draft`);
  const discard = () => rmSync(draft, { recursive: true, force: true });
  discard();
  mkdirSync(draft, { recursive: true });
  try {
    await fill(draft);
    renameSync(draft, dir);
  } finally {
    discard();
  }
}
