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

const repositories = new Map<string, Repository>();

/** The repository that holds the project folder. Each of hundreds of tasks asks, so git is asked once. */
export async function openRepository(projectDir: string): Promise<Repository> {
  const repository = repositories.get(projectDir) ?? (await findRepository(projectDir));
  repositories.set(projectDir, repository);
  return repository;
}

async function findRepository(projectDir: string): Promise<Repository> {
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

const NEWLINE = 10;

/** A few objects by name, such as COMMIT:PATH, in one call of git. One that is not there is left out. */
export async function readObjects({ root }: Repository, names: string[]): Promise<Map<string, Buffer>> {
  const { stdout } = await execa('git', ['cat-file', '--batch'], {
    cwd: root,
    env: GIT_ENV,
    input: names.map((name) => `${name.replaceAll('\n', ' ')}\n`).join(''),
    encoding: 'buffer',
    stripFinalNewline: false,
  });
  const objects = new Map<string, Buffer>();
  let rest = Buffer.from(stdout);
  for (const name of names) {
    const start = rest.indexOf(NEWLINE) + 1;
    const [, type, size] = /^\w+ (\w+) (\d+)\n/.exec(rest.toString('latin1', 0, start)) ?? [];
    if (size && type !== 'tree') objects.set(name, rest.subarray(start, start + Number(size)));
    rest = rest.subarray(size ? start + Number(size) + 1 : start);
  }
  return objects;
}

/** The stored bytes of each blob, in order. No filter or line-ending setting of this machine applies. */
export async function* readBlobs({ root }: Repository, ids: string[]): AsyncGenerator<Buffer> {
  if (ids.length === 0) return;
  const child = execa('git', ['cat-file', '--batch', '--buffer'], {
    cwd: root,
    env: GIT_ENV,
    input: `${ids.join('\n')}\n`,
    stderr: 'ignore',
    buffer: false,
    reject: false,
  });
  let count = 0;
  try {
    for await (const blob of splitObjects(child.iterable({ binary: true }))) {
      count++;
      yield blob;
    }
  } finally {
    child.kill();
  }
  if (count === ids.length) return;
  throw new ExplainedError({
    problem: `git could not read the file ${ids[count]} from the history of ${root}.`,
    remedy: 'Run `git fetch`, and check the repository with `git fsck`.',
  });
}

/** Each object is a line "ID blob SIZE", that many bytes, and a line break. */
async function* splitObjects(stream: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  let chunks: Uint8Array[] = [];
  let missingBytes = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    missingBytes -= chunk.length;
    if (missingBytes > 0) continue;
    let rest = Buffer.concat(chunks);
    for (let start = rest.indexOf(NEWLINE) + 1; start > 0; start = rest.indexOf(NEWLINE) + 1) {
      const size = /^\w+ blob (\d+)/.exec(rest.toString('latin1', 0, start))?.[1];
      if (size === undefined) return;
      const end = start + Number(size);
      missingBytes = end + 1 - rest.length;
      if (missingBytes > 0) break;
      yield rest.subarray(start, end);
      rest = rest.subarray(end + 1);
    }
    chunks = [rest];
  }
}
