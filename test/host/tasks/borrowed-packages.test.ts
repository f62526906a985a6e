import { mkdirSync, readlinkSync, realpathSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execaSync } from 'execa';
import { expect, it } from 'vitest';
import type { RunnerName } from '../../../core/tasks/runner-names.ts';
import { openSandbox } from '../../../host/system/sandbox/folders.ts';
import { attachDependencies, findDependencies } from '../../../host/tasks/dependencies/index.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { git, makeRepository } from '../../support/repositories.ts';
import { freeze, oneTask } from './trials.ts';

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
  const { dir, readable, hidden } = await attachFor(worktree, 'vitest');
  expect(readlinkSync(join(dir, 'node_modules/units'))).toBe(join(dir, 'packages/units'));
  expect(readable.filter((path) => path.startsWith(main))).toEqual([join(main, 'node_modules')]);
  expect(hidden).toContain(main);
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

it('refuses a main checkout or a task folder that the sandbox would leave in view', async () => {
  const refusal = /cannot hide or share .*\[work\]/;
  await expect(attachFor(worktreeOf(cloneWithBrackets()), 'vitest')).rejects.toThrow(refusal);
  const outside = writeFiles(join(makeFolder(), '[work]'), oneTask());
  await expect(freeze(join(outside, 'task'))).rejects.toThrow(refusal);
});
