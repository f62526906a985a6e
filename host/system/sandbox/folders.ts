import { existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { homedir, tmpdir, userInfo } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { execa } from 'execa';
import { ExplainedError } from '../../../core/errors.ts';
import { AGENT_NAMES } from '../../../core/experiment/agents.ts';
import { listFolder } from '../files.ts';
import {
  agentFolder,
  cachePath,
  configPath,
  dataPath,
  FIXTURES_DIR,
  isWithin,
  PACKAGE_DIR,
} from '../paths.ts';
import { ensureSandboxTools } from '../tools.ts';

/** Where untrusted code runs on this machine, and what it must not see. All paths are real paths. */
export interface Sandbox {
  projectDir: string;
  /** The parent of every workspace. It is hidden, so that no trial sees another. */
  scratchDir: string;
  hidden: string[];
  /** What the sandbox's own programs and those on PATH need, though it may lie in a hidden folder. */
  readable: string[];
  /** The user's PATH, with the sandbox's programs on it. */
  path: string;
}

export async function openSandbox(projectDir: string): Promise<Sandbox> {
  const project = realpathSync(projectDir);
  const scratchDir = openScratch(project);
  const secrets = [
    homedir(),
    project,
    FIXTURES_DIR,
    ...AGENT_NAMES.map(agentFolder),
    configPath(),
    dataPath(),
    cachePath(),
    claim(clientTmpRoot()),
    // Another command may have another TMPDIR.
    ...scratchRoots(),
  ];
  // In a checkout, the history and the tests hold the built-in tasks' answers too.
  if (existsSync(join(PACKAGE_DIR, '.git'))) secrets.push(PACKAGE_DIR);
  const realOf = (paths: string[]) => [
    ...new Set(paths.filter((path) => existsSync(path)).map((path) => literalAncestor(realpathSync(path)))),
  ];
  const [closed, tools] = [realOf([...secrets, scratchDir]), await ensureSandboxTools()];
  const hidden = [...new Set([...closed, ...realOf(placesForWork(tools.path))])];
  const isIn = (folders: string[], path: string) => folders.some((folder) => isWithin(folder, path));
  const installed = realOf(installedOnPath(process.env['PATH'] ?? '')).filter(
    (path) => isIn(hidden, path) && !isIn(closed, path) && !hidden.some((folder) => isWithin(path, folder)),
  );
  return {
    projectDir: project,
    scratchDir,
    hidden: hidden.filter((path) => !hidden.some((other) => other !== path && isWithin(other, path))),
    readable: [...new Set([...tools.readable, ...installed])],
    path: tools.path,
  };
}

const SYSTEM_FOLDER =
  /^(\..*|s?bin|lib.*|usr|etc|var|run|dev|proc|sys|boot|opt|nix|gnu|snap|lost\+found|System|Library|Applications|private|cores)$/;

const isCheckout = (folder: string) => existsSync(join(folder, '.git'));

/** Another clone of the project holds every answer, and may lie in any folder that is not the system's own. */
function placesForWork(path: string): string[] {
  const top = readdirSync('/', { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !SYSTEM_FOLDER.test(entry.name))
    .map(({ name }) => `/${name}`);
  // Homebrew is a checkout too.
  const inOpt = listFolder('/opt')
    .map((name) => join('/opt', name))
    .filter((folder) => isCheckout(folder) && !path.split(delimiter).some((bin) => isWithin(folder, bin)));
  return [...top, ...inOpt, '/tmp', '/var/tmp', '/var/www', '/run/media', '/usr/src', '/usr/local/src'];
}

/** The folders of PATH, and those beside them that their programs load from. */
function installedOnPath(path: string): string[] {
  const beside = (bin: string) =>
    basename(bin) === 'bin' && !isCheckout(dirname(bin))
      ? ['lib', 'libexec', 'share', 'Cellar', 'opt'].map((name) => join(bin, '..', name))
      : [];
  return path
    .split(delimiter)
    .filter((bin) => isAbsolute(bin) && !isCheckout(bin) && !PATTERN.test(bin))
    .flatMap((bin) => [bin, ...beside(bin)]);
}

/** A new empty folder whose name says nothing about the arm or the task. */
export function makeScratchFolder(sandbox: Pick<Sandbox, 'scratchDir'>): string {
  return mkdtempSync(join(sandbox.scratchDir, `w${process.pid}-`));
}

/** The process that made the scratch folder with this name. */
export function scratchOwner(name: string): number | undefined {
  return Number(/^w(\d+)-\w{6}$/.exec(name)?.[1]) || undefined;
}

/** The client ignores a temporary folder whose path is long, as all under a Mac's TMPDIR are. */
function clientTmpRoot(): string {
  return join(realpathSync('/tmp'), `w${userInfo().uid.toString(36)}`);
}

/** The client's temporary folder that belongs to a scratch folder, and is removed with it. */
export function clientTmpOf(scratch: string): string {
  return join(clientTmpRoot(), basename(scratch).slice(-5));
}

function scratchRoots(): string[] {
  return [
    ...new Set(
      [tmpdir(), '/tmp', '/var/tmp'].filter((path) => existsSync(path)).map((path) => realpathSync(path)),
    ),
  ].map((folder) => join(folder, `work-${userInfo().uid}`));
}

/** The client tells the model about an enclosing repository, so the scratch folder lies outside any. */
export function openScratch(projectDir: string): string {
  const folder = scratchRoots().find((path) => !isWithin(projectDir, path) && !insideRepository(path));
  if (!folder) {
    throw new ExplainedError({
      problem: 'Every temporary folder lies inside the project or a git repository.',
      remedy: 'Set TMPDIR to a folder outside both.',
    });
  }
  return claim(folder);
}

function claim(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = lstatSync(folder);
  if (!stats.isDirectory() || stats.uid !== userInfo().uid) {
    throw new ExplainedError({
      problem: `${folder} belongs to someone else.`,
      remedy: 'Have its owner or an administrator remove it.',
    });
  }
  return folder;
}

function insideRepository(path: string): boolean {
  return existsSync(join(path, '.git')) || (dirname(path) !== path && insideRepository(dirname(path)));
}

/** The sandbox reads a path with these characters as a pattern, and would neither hide nor show it. */
const PATTERN = /[*?[\]]/;

function literalAncestor(path: string): string {
  return PATTERN.test(path) ? literalAncestor(dirname(path)) : path;
}

/** For paths that the sandbox must hide or show exactly, where no folder above them will do. */
export function refusePatterns(paths: string[]): void {
  const path = paths.find((each) => PATTERN.test(each));
  if (path === undefined) return;
  throw new ExplainedError({
    problem: `The sandbox cannot hide or share ${path}, because it reads *, ?, [ and ] as a pattern.`,
    remedy: 'Rename or move the folder so that its path has none of them.',
  });
}

/** Lends a new scratch folder, and removes it whatever was left there. */
export async function withScratch<Result>(
  sandbox: Sandbox,
  work: (scratch: string) => Promise<Result>,
): Promise<Result> {
  const scratch = makeScratchFolder(sandbox);
  try {
    return await work(scratch);
  } finally {
    await removeUntrusted(scratch);
  }
}

/** Untrusted code may leave folders that are locked or too deep. That must not undo the work done in them. */
export async function removeUntrusted(folder: string): Promise<void> {
  if (scratchOwner(basename(folder))) await removeUntrusted(clientTmpOf(folder));
  await rm(folder, { recursive: true, force: true }).catch(() =>
    execa('/bin/sh', ['-c', 'chmod -R u+rwx "$0"; rm -rf "$0"', folder], { reject: false }),
  );
}

/** A fresh copy of a task's start, for one attempt. */
export interface Workspace {
  dir: string;
  /** The home folder of the model's commands, with links to what they may use of the real one. Else an empty one. */
  home?: string;
  /** Measured on the copy. */
  hash: string;
  /** What the model's commands need, such as BENCHMARK_PYTHON. They must be set inside the sandbox alone. */
  env: Record<string, string>;
  /** Interpreters and dependencies, which the sandbox must show though they may lie in a hidden folder. */
  readable: string[];
  /** Further places that hold the answer, to deny beside the sandbox's. Some lie inside a `readable` folder. */
  hidden: string[];
  /** Tests and dependencies inside `dir`, which neither Bash nor Edit may change. */
  readOnly: string[];
  /** The task's `allow_local_ports`. */
  localPorts?: boolean;
}
