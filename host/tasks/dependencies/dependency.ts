import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { AGENT_NAMES } from '../../../core/experiment/agents.ts';
import { sha256 } from '../../../core/hash.ts';
import type { RunnerKeys, TaskSpec } from '../../../core/tasks/task-file.ts';
import { listFolder } from '../../system/files.ts';
import { agentFolder, cachePath, configPath, dataPath, FIXTURES_DIR, isWithin } from '../../system/paths.ts';
import type { Sandbox } from '../../system/sandbox/folders.ts';

/** The part of a task that says how its tests are run. */
export type Setup = Pick<TaskSpec, keyof typeof RunnerKeys | 'commit' | 'directory'>;

export type Commands = Pick<Setup, 'command' | 'build' | 'before_tests'>;

/** The words of a task's commands that may be the names of programs. */
export function wordsOf({ command, build, before_tests }: Commands): string[] {
  return [command, build, before_tests].join(' ').match(/(?<=^|[\s;&|(])\w[\w.+-]*(?=$|[\s;&|)])/g) ?? [];
}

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
   * `home` is the sandbox's own home folder.
   */
  attach?(dir: string, home: string): { env?: Record<string, string>; path?: string[] };
}

/** For asking one of the user's programs a question. */
export const ASKING = { stdin: 'ignore', timeout: 30_000, reject: false } as const;

/** The name, size and time of all that lies in a folder, down to `depth`: what installing or upgrading changes. */
export function stampOf(path: string, depth: number): unknown {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return [stats?.size ?? null, stats?.mtimeMs ?? null];
  const names = listFolder(path).filter((name) => name !== '__pycache__');
  return depth === 0 ? names : names.map((name) => [name, stampOf(join(path, name), depth - 1)]);
}

const stamps = new WeakMap<Sandbox, Map<string, string>>();

/** The same for all that a folder of packages holds, nested and patched ones too. Taken once for each sandbox. */
export function deepStampOf(folder: string, sandbox: Sandbox): string {
  const known = stamps.get(sandbox) ?? new Map<string, string>();
  stamps.set(sandbox, known);
  const stampIn = (dir: string): string => {
    // Tools keep their caches and their own records under names with a dot. pnpm and Bun keep the packages there.
    const entries = readdirSync(dir, { withFileTypes: true }).filter(
      ({ name }) => !/^(\.(?!(pnpm|bun|store)$)|__pycache__$)/.test(name),
    );
    const lines = entries.map((entry) => {
      const path = join(dir, entry.name);
      if (entry.isDirectory()) return `${entry.name} ${stampIn(path)}`;
      if (entry.isSymbolicLink()) return `${entry.name} ${readlinkSync(path)}`;
      const { size, mtimeMs } = lstatSync(path);
      return `${entry.name} ${size} ${mtimeMs}`;
    });
    return sha256(lines.sort().join('\n'));
  };
  const stamp = known.get(folder) ?? (listFolder(folder).length > 0 ? stampIn(folder) : '');
  known.set(folder, stamp);
  return stamp;
}

/** Whether showing this folder in the sandbox would show the home, the project or another secret whole. */
export function holdsSecrets(folder: string, sandbox: Sandbox): boolean {
  const secrets = [
    homedir(),
    FIXTURES_DIR,
    ...AGENT_NAMES.map(agentFolder),
    configPath(),
    dataPath(),
    cachePath(),
  ];
  return [...secrets, sandbox.projectDir, sandbox.scratchDir, ...sandbox.hidden].some((secret) =>
    isWithin(real(folder), real(secret)),
  );
}

/**
 * What the sandbox must show for an installed program to run: each link on the way to it, and the folders
 * it was installed into. Of a folder that holds more, such as the home itself, only `parts` are shown.
 */
export function installation(
  program: string,
  prefixes: string[],
  parts: string[],
  sandbox: Sandbox,
): string[] {
  const isSafe = (path: string) => existsSync(path) && !holdsSecrets(path, sandbox);
  const whole = prefixes.filter(isSafe);
  const rest = [...linkChain(program), ...parts].filter((path) => !whole.some((dir) => isWithin(dir, path)));
  // Linux cannot mount anything on a link that is in view already.
  const isInView = (path: string) => path !== real(path) && sandbox.readable.includes(real(dirname(path)));
  const paths = new Set([...whole, ...rest.filter(isSafe)].flatMap((path) => [path, real(path)]));
  return [...paths].filter((path) => !isInView(path));
}

function linkChain(path: string): string[] {
  if (!lstatSync(path).isSymbolicLink()) return [path];
  return [path, ...linkChain(resolve(realpathSync(dirname(path)), readlinkSync(path)))];
}

function real(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}
