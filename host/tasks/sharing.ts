// No scanner knows every password, so a prompt that the user typed stays out of git until they have read it.
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../core/errors.ts';
import { listFolder, writeAtomic } from '../system/files.ts';
import { git } from '../system/git.ts';
import type { Task } from './task.ts';

/** The deepest ignore file decides, so none above this one can undo it. It is no part of the task's hash. */
const IGNORE_FILE = '.gitignore';
const PRIVATE =
  "# This task's prompt was typed to Claude Code. Read it, then run `calibrate tasks share`.\n*\n";
const SHARED = "# This task's prompt was typed to Claude Code, and its author has shared it.\n";

export function makePrivate(dir: string): void {
  setModes(dir, 0o700, 0o600);
  writeAtomic(join(dir, IGNORE_FILE), PRIVATE, 0o600);
}

export function share(dir: string): void {
  writeAtomic(join(dir, IGNORE_FILE), SHARED);
  setModes(dir, 0o755, 0o644);
}

export function isPrivate(dir: string): boolean {
  const file = join(dir, IGNORE_FILE);
  return existsSync(file) && readFileSync(file, 'utf8') === PRIVATE;
}

/** Makes a typed task private unless the user has shared it, with `tasks share` or by adding it to git. */
export async function protectTypedPrompt({ dir, prompt_kind }: Task): Promise<void> {
  if (prompt_kind !== 'session' || existsSync(join(dir, IGNORE_FILE))) return;
  const tracked = await git(dir, ['ls-files', '.']).catch((error: unknown) => {
    if (error instanceof InputError) return ''; // It lies in no repository.
    throw error;
  });
  if (tracked === '') makePrivate(dir);
}

function setModes(dir: string, folderMode: number, fileMode: number): void {
  chmodSync(dir, folderMode);
  for (const name of listFolder(dir).filter((each) => /\.(yaml|patch|gitignore)$/.test(each)))
    chmodSync(join(dir, name), fileMode);
}
