import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { InputError } from '../../../core/errors.ts';
import { confine } from '../../../host/system/sandbox/confine.ts';
import { makeScratchFolder, openSandbox } from '../../../host/system/sandbox/folders.ts';
import { loadTask } from '../../../host/tasks/find.ts';
import { freezeTask, openFrozenTask } from '../../../host/tasks/frozen.ts';
import { checkTask } from '../../../host/tasks/proof.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { commit, git, makeRepository } from '../../support/repositories.ts';
import { clampTask, freeze, oneTask, repair, rewrite } from './trials.ts';

vi.mock('../../../host/system/sandbox/confine.ts', { spy: true });

it('makes the broken start only when proving, and proves only once', async () => {
  const { task, sandbox, snapshotDir, workDir } = await freeze('invoice');
  expect(existsSync(workDir)).toBe(false);
  const proof = await task.prove();
  expect(proof.failing.sort()).toEqual(task.breaks.flatMap(({ fails }) => fails).sort());
  expect(readFileSync(join(workDir, 'broken/invoice.py'), 'utf8')).toContain('subtotal_cents < -1000');

  const reopened = await openFrozenTask(snapshotDir, workDir, { ...sandbox, path: '/no/python/here' });
  expect(await reopened.prove()).toEqual(proof);
  expect((await task.createWorkspace(makeScratchFolder(sandbox))).hash).toBe(proof.workspaceHash);
});

it('notices a start that was altered on disk', async () => {
  const { task, sandbox, snapshotDir, workDir } = await freeze('invoice');
  await task.prove();
  rewrite(join(snapshotDir, 'clean/check_invoice.py'), (text) => `${text}#`);
  await expect(task.createWorkspace(makeScratchFolder(sandbox))).rejects.toThrow(
    `${snapshotDir} was altered`,
  );
  rewrite(join(workDir, 'broken/invoice.py'), (text) => `${text}#`);
  await expect(task.createWorkspace(makeScratchFolder(sandbox))).rejects.toThrow(/broken was altered/);
});

it('works from its snapshot, with CRLF files, in a project with spaces, accents and a link', async () => {
  const crlf = Object.entries(clampTask()).map(([name, text]) => [name, text.replaceAll('\n', '\r\n')]);
  const real = writeFiles(join(makeFolder(), "Mes tâches [1] $HOME's"), Object.fromEntries(crlf));
  const link = join(makeFolder(), 'link');
  symlinkSync(real, link);
  const { task, trial } = await freeze('tasks/*', link);
  rmSync(join(real, 'tasks'), { recursive: true });
  expect(await trial((dir) => repair(task, dir))).toMatchObject({ passed: true });
});

it('hides the folder of a task that lies outside the project', async () => {
  const dir = join(makeFolder(oneTask()), 'task');
  const { shell } = await freeze(dir);
  expect(await shell(`cat ${dir}/clean/one.py`)).toMatchObject({ stdout: '', exitCode: 1 });
});

it('refuses to freeze a task that was edited after it was found, and leaves nothing', async () => {
  const project = makeFolder(oneTask());
  const task = await loadTask(join(project, 'task'));
  writeFiles(project, { 'task/clean/new.txt': '' });
  const run = makeFolder();
  await expect(freezeTask(task, join(run, 'task'), await openSandbox(project))).rejects.toThrow(/was edited/);
  expect(readdirSync(run)).toEqual([]);
});

it("keeps the start of a run that was proved without the project's own results/", async () => {
  const files = oneTask();
  const project = makeRepository({ 'one.py': 'ONE = 1\n', 'check.py': files['task/clean/check.py']! });
  const freezeHead = () => {
    const yaml = files['task/task.yaml']!.replace(
      'runner:',
      `commit: "${git(project, 'rev-parse', 'HEAD')}", runner:`,
    );
    return freeze('tasks/one', writeFiles(project, { 'tasks/one/task.yaml': yaml }));
  };
  const before = await freezeHead();
  const { workspaceHash } = await before.task.prove();
  const { left_out: _, ...proof } = JSON.parse(readFileSync(join(before.workDir, 'proof.json'), 'utf8'));

  commit(project, { 'results/accuracy.csv': '0.9\n', 'tasks/todo.md': '' });
  const { task, snapshotDir, sandbox } = await freezeHead();
  expect((await task.prove()).workspaceHash).not.toBe(workspaceHash);
  const resumed = await openFrozenTask(
    snapshotDir,
    makeFolder({ 'proof.json': JSON.stringify(proof) }),
    sandbox,
  );
  expect((await resumed.createWorkspace(makeScratchFolder(sandbox))).hash).toBe(workspaceHash);
});

it('gives an ungraded task a workspace and a diff', async () => {
  const project = makeFolder({
    'notes/task.yaml': 'format: 1\ngraded: false\n',
    'notes/clean/a.txt': 'one\n',
  });
  const sandbox = await openSandbox(project);
  const snapshotDir = join(makeFolder(), 'notes');
  await freezeTask(await loadTask(join(project, 'notes')), snapshotDir, sandbox);
  const task = await openFrozenTask(snapshotDir, makeFolder(), sandbox);
  const { dir, hash } = await task.createWorkspace(makeScratchFolder(sandbox));
  expect(await task.prove()).toEqual({ workspaceHash: hash, failing: [] });
  expect(await task.captureEdits(writeFiles(dir, { 'a.txt': 'two\n' }), makeFolder())).toContain(
    '-one\n+two\n',
  );
});

describe('a fault of the machine is not held against a trial', () => {
  it('when the sandbox does not start', async () => {
    const { trial } = await freeze('invoice');
    const refusal = { command: `sh -c 'echo "bwrap: No permissions" >&2; exit 1'`, release() {} };
    const grading = trial(() => vi.mocked(confine).mockResolvedValueOnce(refusal));
    await expect(grading).rejects.toThrow(/sandbox does not work \(bwrap: No permissions\)/);
  });

  it('when the control has stopped passing', async () => {
    const outside = makeFolder({ needed: '' });
    const yaml = oneTask()['task/task.yaml']!.replace('runner:', `dependencies: [${outside}], runner:`);
    const project = makeFolder(
      oneTask({ 'task.yaml': yaml, 'clean/one.py': `open("${outside}/needed")\nONE = 1\n` }),
    );
    const { task, trial } = await freeze('task', project);
    const grading = trial((dir) => {
      repair(task, dir);
      rmSync(join(outside, 'needed'));
    });
    await expect(grading).rejects.toThrow(/clean control of the task task no longer passes/);
  });
});

describe('checking refuses a task', () => {
  const YAML = oneTask()['task/task.yaml']!;
  const CHECK = oneTask()['task/clean/check.py']!;
  it.each([
    [
      'whose control fails',
      { 'clean/one.py': 'ONE = 1 + 5' },
      /control fails check.py::Check::test_one.*6 != 1/s,
    ],
    ['whose checker cannot fail', { 'clean/check.py': CHECK.replace('one.ONE', '1') }, /cannot fail/],
    ['that has no test', { 'clean/check.py': '' }, /reported no passing test/],
    [
      'whose assertions are disarmed',
      { 'clean/check.py': `${CHECK}\nunittest.TestCase.assertTrue = lambda *a: None` },
      /a test planted to fail passed/,
    ],
    [
      'that names the wrong test',
      { 'task.yaml': YAML.replace('test_one', 'test_two') },
      /also fails check.py::Check::test_one, and does not fail test_two/,
    ],
    [
      'whose control is not the same twice',
      {
        'clean/check.py': `${CHECK}\nimport uuid\nsetattr(Check, f"test_{uuid.uuid4().hex}", lambda self: None)`,
      },
      /two runs of the clean control disagree/,
    ],
    [
      'whose fix is in a file that is put back',
      {
        'clean/conftest.py': 'ONE = 1\n',
        'clean/one.py': 'from conftest import ONE\n',
        'task.yaml': YAML.replace('file: one.py', 'file: conftest.py'),
      },
      /its checker cannot fail/,
    ],
  ])('%s', async (_, files, message) => {
    const project = makeFolder(oneTask(files));
    const checking = checkTask(join(project, 'task'), await openSandbox(project));
    await expect(checking).rejects.toThrow(message);
    await expect(checking).rejects.toBeInstanceOf(InputError);
  });
});
