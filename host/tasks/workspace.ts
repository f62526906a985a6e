import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { ExplainedError } from '../../core/errors.ts';
import type { Sandbox, Workspace } from '../system/sandbox/folders.ts';
import { prepareTree } from './build.ts';
import type { Setup } from './dependencies/dependency.ts';
import { attachDependencies } from './dependencies/index.ts';
import { exactTree } from './folder-tree.ts';
import { hashTree, writeTree, type Tree } from './tree.ts';

/** Fills an empty scratch folder with a task's start, as a repository with its dependencies and a home folder. */
export async function createWorkspace(
  spec: Setup | null,
  start: Tree,
  sandbox: Sandbox,
  scratch: string,
): Promise<Workspace> {
  const [dir, home] = [join(scratch, 'work'), join(scratch, 'user')];
  mkdirSync(home);
  await writeTree(start, dir);
  const hash = await hashTree(exactTree(dir));
  await commitWorkspace(dir, spec?.dependencies ?? []);
  // A start that does not build may be the very thing to mend.
  const access = spec
    ? (await prepareTree(spec, start, sandbox, { dir, home })).access
    : attachDependencies([], sandbox, dir, home);
  return { dir, home, hash, ...access, readOnly: [] };
}

/** The client's sandbox mounts a placeholder on each of these, and `git add` would stumble over them. */
const PLACEHOLDERS =
  '.bash_profile .bashrc .claude .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile .zshrc';

const DATE = '2000-01-01T00:00:00Z';
/** None of the user's settings, hooks or templates apply, and the commit is the same every time. */
const ENV = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_DATE: DATE,
  GIT_COMMITTER_DATE: DATE,
};

/**
 * Makes a fresh workspace a repository with one commit. After this its `.git` is the model's, which can put
 * commands in it, so git is never run there again outside the sandbox. `untracked` are paths that are added later.
 */
async function commitWorkspace(dir: string, untracked: string[]): Promise<void> {
  const script = `git init --quiet --template= && git symbolic-ref HEAD refs/heads/main &&
printf '[user]\\nname = Developer\\nemail = developer@example.invalid\\n[gc]\\nauto = 0\\n[maintenance]\\nauto = false\\n' >>.git/config &&
git -c core.looseCompression=1 add --all --force && git commit --quiet --allow-empty --message 'Initial commit'`;
  const env = { ...ENV, PATH: process.env['PATH'] ?? '' };
  const { failed, stderr } = await execa('/bin/sh', ['-c', script], {
    cwd: dir,
    env,
    extendEnv: false,
    reject: false,
  });
  if (failed) {
    throw new ExplainedError({
      problem: `git could not make a repository of a trial's workspace (${stderr.trim().split('\n').at(-1)}).`,
      remedy: 'Check that git is installed and that the temporary disk has room.',
    });
  }
  const anchored = [...PLACEHOLDERS.split(' '), ...untracked].map((path) => `/${path}`);
  mkdirSync(join(dir, '.git/info'), { recursive: true });
  writeFileSync(join(dir, '.git/info/exclude'), ['node_modules', '.venv', ...anchored, ''].join('\n'));
}
