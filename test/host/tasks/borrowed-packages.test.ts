import { mkdirSync, readlinkSync, realpathSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execaSync } from 'execa';
import { expect, it } from 'vitest';
import type { RunnerName } from '../../../core/tasks/runner-names.ts';
import { openSandbox } from '../../../host/system/sandbox/folders.ts';
import {
  attachDependencies,
  dependenciesKey,
  findDependencies,
} from '../../../host/tasks/dependencies/index.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { git, makeRepository } from '../../support/repositories.ts';

async function attachFor(project: string, runner: RunnerName) {
  const sandbox = await openSandbox(project);
  const commit = git(project, 'rev-parse', 'HEAD');
  const setup = { runner, command: undefined, commit, directory: '.', dependencies: [] };
  const dir = makeFolder();
  return {
    dir,
    ...attachDependencies(await findDependencies(setup, [], sandbox), sandbox, dir, makeFolder()),
  };
}

function worktreeOf(main: string): string {
  const worktree = join(makeFolder(), 'worktree');
  git(main, 'worktree', 'add', '--quiet', '--detach', worktree);
  return worktree;
}

function cloneWithBrackets(): string {
  const clone = join(makeFolder(), '[work]');
  git(makeRepository({ 'index.js': '' }), 'clone', '--quiet', '.', clone);
  return clone;
}

it("leads a monorepo's packages into the workspace when a worktree borrows node_modules", async () => {
  const main = realpathSync(makeRepository({ 'packages/units/index.js': '' }));
  const worktree = worktreeOf(main);
  mkdirSync(join(main, 'node_modules'));
  symlinkSync('../packages/units', join(main, 'node_modules/units'));
  symlinkSync(join(main, 'node_modules'), join(worktree, 'node_modules'));
  const { dir, readable } = await attachFor(worktree, 'vitest');
  expect(readlinkSync(join(dir, 'node_modules/units'))).toBe(join(dir, 'packages/units'));
  expect(readable.filter((path) => path.startsWith(main))).toEqual([join(main, 'node_modules')]);
});

it('leads an editable install into the workspace when a worktree borrows the environment', async () => {
  const main = makeRepository({ 'lib/units/__init__.py': '' });
  const worktree = worktreeOf(main);
  execaSync('python3', ['-m', 'venv', '--without-pip', '.venv'], { cwd: main });
  const question = 'import site; print(site.getsitepackages()[0])';
  const libraries = execaSync(join(main, '.venv/bin/python'), ['-c', question]).stdout;
  writeFiles(libraries, { 'units.pth': join(main, 'lib') });
  symlinkSync(join(main, '.venv'), join(worktree, '.venv'));
  const { dir, env } = await attachFor(worktree, 'pytest');
  expect(env['PYTHONPATH']?.split(delimiter)).toContain(join(dir, 'lib'));
});

it('takes a project whose path reads as a pattern, until it has dependencies to share', async () => {
  const project = cloneWithBrackets();
  expect((await attachFor(project, 'vitest')).hidden).toEqual([]);
  mkdirSync(join(project, 'node_modules'));
  await expect(attachFor(project, 'vitest')).rejects.toThrow(/\[work\]\/node_modules.*Rename/s);
});

it("hides a worktree's main checkout, and its other worktrees, wherever they lie", async () => {
  const main = realpathSync(makeRepository({ 'index.js': '' }));
  const [project, other] = [worktreeOf(main), worktreeOf(main)];
  const sandbox = { ...(await openSandbox(project)), hidden: [] };
  const setup = {
    runner: 'vitest' as const,
    commit: git(project, 'rev-parse', 'HEAD'),
    directory: '.',
    dependencies: [],
  };
  const { hidden } = attachDependencies(
    await findDependencies(setup, [], sandbox),
    sandbox,
    makeFolder(),
    makeFolder(),
  );
  expect(hidden).toEqual(expect.arrayContaining([main, realpathSync(other)]));
});

it('has another key once a nested package is patched, and the same after a tool writes its cache', async () => {
  const project = writeFiles(makeRepository({ 'index.js': '' }), {
    'node_modules/a/node_modules/b/index.js': '1',
  });
  const setup = { runner: 'vitest' as const, directory: '.', dependencies: [] };
  const keyWith = async (files: Record<string, string>) =>
    dependenciesKey(setup, [], await openSandbox(writeFiles(project, files)));
  const key = await keyWith({});
  expect(await keyWith({ 'node_modules/.cache/x': '' })).toBe(key);
  expect(await keyWith({ 'node_modules/a/node_modules/b/index.js': '22' })).not.toBe(key);
});
