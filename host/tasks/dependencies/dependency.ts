import { statSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { TaskSpec } from '../../../core/tasks/task-file.ts';
import { listFolder } from '../../system/files.ts';
import { isWithin } from '../../system/paths.ts';
import type { Sandbox } from '../../system/sandbox/folders.ts';

/** The part of a task that says how its tests are run. */
export type Setup = Pick<
  TaskSpec,
  'runner' | 'command' | 'options' | 'env' | 'commit' | 'directory' | 'dependencies' | 'allow_local_ports'
>;

/** What is known when looking for the things that tests need. */
export interface Search {
  setup: Setup;
  sandbox: Sandbox;
  /** The user's checkout, whose installed packages are shared. Null for a task that needs none. */
  checkout: string | null;
  /** That and, for a linked worktree, the main checkout, whose installed packages it may borrow. */
  checkouts: string[];
  /** The files of the tree under test. */
  paths: string[];
}

/** The place in the tree under test that stands for a path in one of the user's checkouts. */
export function placeInTree(path: string, { checkouts }: Search): string | undefined {
  const checkout = checkouts.find((each) => isWithin(each, path));
  return checkout && (relative(checkout, path) || '.');
}

/** One thing that tests need from this machine: an interpreter, or installed packages. */
export interface Dependency {
  readable?: string[];
  /** Places that hold the unbroken source. */
  hidden?: string[];
  /** A shell command that succeeds in the sandbox if this works there. */
  probe?: string;
  pythonVersion?: string;
  /** Changes when it is upgraded or replaced. Asked only when needed, since it reads many folders. */
  version?(): unknown;
  /**
   * Links it into a tree on disk, and gives the variables and the folders for PATH that lead to it.
   * `home` is given when the tests run with a home folder of their own.
   */
  attach?(dir: string, home?: string): { env?: Record<string, string>; path?: string[] };
}

/** The name, size and time of all that lies in a folder, down to `depth`: what installing or upgrading changes. */
export function stampOf(path: string, depth: number): unknown {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return [stats?.size ?? null, stats?.mtimeMs ?? null];
  const names = listFolder(path).filter((name) => name !== '__pycache__');
  return depth === 0 ? names : names.map((name) => [name, stampOf(join(path, name), depth - 1)]);
}
