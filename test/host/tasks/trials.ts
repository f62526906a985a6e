import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BoundedResult } from '../../../host/system/process.ts';
import { runSandboxed } from '../../../host/system/sandbox/command.ts';
import {
  makeScratchFolder,
  openSandbox,
  type Sandbox,
  type Workspace,
} from '../../../host/system/sandbox/folders.ts';
import { findTasks } from '../../../host/tasks/find.ts';
import { freezeTask, openFrozenTask } from '../../../host/tasks/frozen.ts';
import type { FrozenTask } from '../../../host/tasks/task.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';

/** Takes a task through the gates that a run takes it through before its first trial. */
export async function freeze(entry: string, projectDir = makeFolder()) {
  const sandbox = await openSandbox(projectDir);
  const [found] = await findTasks([entry], projectDir);
  const run = makeFolder();
  const [snapshotDir, workDir] = [join(run, 'tasks', found!.name), join(run, 'fixture')];
  await freezeTask(found!, snapshotDir, sandbox);
  const task = await openFrozenTask(snapshotDir, workDir, sandbox);

  /** Grades what `act` does to a fresh workspace, after that workspace is gone. */
  async function trial(act: (dir: string, workspace: Workspace) => unknown) {
    const scratch = makeScratchFolder(sandbox);
    const workspace = await task.createWorkspace(scratch);
    const { dir } = workspace;
    await act(dir, workspace);
    const editsDir = join(makeFolder(), 'edits');
    const diff = await task.captureEdits(dir, editsDir);
    rmSync(scratch, { recursive: true });
    return { ...(await task.grade(editsDir)), diff };
  }

  /** The same for a command that is run with a model's access. */
  async function shell(command: string) {
    let ran: BoundedResult | undefined;
    const grade = await trial(
      async (_, workspace) => (ran = await runInWorkspace(command, workspace, sandbox)),
    );
    return { ...ran, ...grade };
  }
  return { sandbox, task, snapshotDir, workDir, trial, shell };
}
export type Frozen = Awaited<ReturnType<typeof freeze>>;

export function rewrite(path: string, change: (text: string) => string): void {
  writeFileSync(path, change(readFileSync(path, 'utf8')));
}

export function repair(task: FrozenTask, dir: string): void {
  const { edits, writes, deletes } = task.referenceRepair();
  for (const file of deletes) rmSync(join(dir, file));
  for (const { file, content } of writes) writeFiles(dir, { [file]: content });
  for (const { file, from, to } of edits) {
    if (from === '') writeFileSync(join(dir, file), to);
    else rewrite(join(dir, file), (text) => text.replace(from, () => to));
  }
}

/** A small JavaScript task, with any of its files replaced. */
export function clampTask(files: Record<string, string> = {}, dir = 'tasks/clamp'): Record<string, string> {
  const task = {
    'task.yaml': `format: 1
prompt: Repair lib/clamp.mjs.
runner: node-test
timeout_seconds: 30
tests: [clamp.test.mjs]
editable: [lib/clamp.mjs]
breaks:
  - { file: lib/clamp.mjs, from: "Math.min(high,\\n", to: "Math.min(high + 1,\\n", fails: [stops at the top] }
`,
    'clean/lib/clamp.mjs': 'export const clamp = (n, low, high) => Math.min(high,\n  Math.max(low, n));\n',
    'clean/clamp.test.mjs': `import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { clamp } from './lib/clamp.mjs';
describe('clamp', () => {
  it('stops at the top', () => assert.equal(clamp(12, 0, 10), 10));
  it('leaves the middle', () => assert.equal(clamp(5, 0, 10), 5));
});
`,
    'hidden/more.test.cjs': `require('node:test')('stops at any top', async () => {
  require('node:assert').equal((await import('./lib/clamp.mjs')).clamp(99, 0, 3), 3);
}); // No line break follows.`,
    ...files,
  };
  return under(dir, task);
}

/** The smallest Python task, in the folder task/. */
export function oneTask(files: Record<string, string> = {}): Record<string, string> {
  return under('task', {
    'task.yaml': `{ format: 1, prompt: Mend it, runner: unittest, tests: [check.py],
      editable: [one.py], breaks: [{ file: one.py, from: "= 1", to: "= 2", fails: [test_one] }] }`,
    'clean/one.py': 'ONE = 1\n',
    'clean/check.py': `import unittest, one
class Check(unittest.TestCase):
    def test_one(self): self.assertEqual(one.ONE, 1)`,
    ...files,
  });
}

function under(dir: string, files: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [`${dir}/${name}`, text]));
}

/** Runs a command with the access that a workspace asks for on a model's behalf. */
export function runInWorkspace(
  command: string,
  { dir, home = dir, env, ...access }: Workspace,
  sandbox: Sandbox,
) {
  const temporary = makeScratchFolder(sandbox);
  const options = {
    ...access,
    cwd: dir,
    env: { ...env, HOME: home, TMPDIR: temporary },
    writable: [dir, home, temporary],
  };
  return runSandboxed(command, sandbox, { ...options, timeoutMs: 120_000 });
}
