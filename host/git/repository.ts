import { realpathSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { execa } from 'execa';
import { ExplainedError, InputError } from '../../core/errors.ts';

export interface Repository {
  root: string;
  /** Where the history is kept, which for a linked worktree is outside `root`. */
  gitDir: string;
  /** The project folder, relative to `root`. */
  directory: string;
  shallow: boolean;
}

/** Only commands that read are run, and nothing in the caller's environment may point them elsewhere. */
export const GIT_ENV = {
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_OPTIONAL_LOCKS: '0',
  GIT_NO_REPLACE_OBJECTS: '1',
  GIT_LITERAL_PATHSPECS: '1',
  GIT_TERMINAL_PROMPT: '0',
  LC_ALL: 'C',
};

export async function git(cwd: string, args: string[], input = ''): Promise<string> {
  const { stdout, stderr, failed, code } = await execa('git', args, {
    cwd,
    input,
    env: GIT_ENV,
    reject: false,
  });
  if (!failed) return stdout;
  if (code === 'ENOENT') throw new ExplainedError({ problem: 'git was not found.', remedy: 'Install git.' });
  if (/not a git repository|must be run in a work tree/.test(stderr)) {
    throw new InputError({
      problem: `${cwd} is not a git repository.`,
      remedy: 'Run this inside a clone of your repository, or name one with -C.',
    });
  }
  throw new ExplainedError({
    problem: `\`git ${args[0]}\` failed in ${cwd} (${stderr.trim().split('\n', 1).join('')}).`,
    remedy: 'Check the repository with `git status` and `git fsck`.',
  });
}

/** The repository that holds the project folder. */
export async function openRepository(projectDir: string): Promise<Repository> {
  const questions = ['--show-toplevel', '--git-common-dir', '--is-shallow-repository'];
  const [top = '', gitDir = '', shallow] = (await git(projectDir, ['rev-parse', ...questions])).split('\n');
  const root = realpathSync(top);
  return {
    root,
    gitDir: realpathSync(resolve(projectDir, gitDir)),
    directory: relative(root, realpathSync(projectDir)) || '.',
    shallow: shallow === 'true',
  };
}

/** The whole id of a commit, or undefined if this clone does not have it. */
export async function resolveCommit({ root }: Repository, name: string): Promise<string | undefined> {
  return /^(\w+) commit /.exec(await git(root, ['cat-file', '--batch-check'], `${name}\n`))?.[1];
}

export interface Commit {
  id: string;
  /** The paths that it added, changed or deleted. */
  paths: string[];
}

/** The newest commits before and including `head` that touch the project folder. Merges are left out. */
export async function readHistory(repository: Repository, head: string, limit: number): Promise<Commit[]> {
  const { root, directory } = repository;
  const ids = await git(root, ['rev-list', '--no-merges', `--max-count=${limit}`, head, '--', directory]);
  const changes = await git(root, ['diff-tree', '--stdin', '-r', '-z', '--raw', '--no-renames'], `${ids}\n`);
  const commits: Commit[] = [];
  const fields = changes.split('\0');
  for (let index = 0; index < fields.length - 1; index++) {
    const field = fields[index] ?? '';
    if (field.startsWith(':')) commits.at(-1)?.paths.push(fields[++index] ?? '');
    else commits.push({ id: field, paths: [] });
  }
  return commits;
}
