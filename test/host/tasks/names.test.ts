import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { openSandbox } from '../../../host/system/sandbox/folders.ts';
import { checkTask } from '../../../host/tasks/proof.ts';
import { loadTask } from '../../../host/tasks/find.ts';
import { openProject } from '../../../host/tasks/making/project.ts';
import { Prover } from '../../../host/tasks/making/prover.ts';
import { surveySuite } from '../../../host/tasks/making/health.ts';
import { refuseTwinNames } from '../../../host/tasks/tree.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { addPytestEnvironment } from '../../support/pytest.ts';
import { candidateOf, git, makeRepository } from '../../support/repositories.ts';
import { clampTask, freeze, oneTask, repair, rewrite } from './trials.ts';

describe('names that are one on a Mac', () => {
  it.each([
    ['a/Notes.md', 'a/notes.md', /both a\/Notes.md and a\/notes.md, which differ only in case/],
    ['Src/a.py', 'src/b.py', /both Src and src/],
    ['lib', 'LIB/b.py', /both lib and LIB/],
    ['caf\u00e9/a', 'cafe\u0301/b', /encoding of their accents/],
  ])('refuses %s beside %s', (first, second, message) => {
    expect(() => refuseTwinNames([first, 'other/a', 'other/b', second], 'It')).toThrow(message);
  });

  it('refuses a folder task, counting its hidden files', async () => {
    const dir = join(makeFolder(oneTask({ 'hidden/One.py': '' })), 'task');
    await expect(loadTask(dir)).rejects.toThrow(/both one.py and One.py/);
  });

  it('refuses a commit, as a task and as a source of tasks', async () => {
    const files = oneTask();
    const project = makeRepository({ 'one.py': 'ONE = 1\n', 'check.py': files['task/clean/check.py']! });
    // Through the index, since a Mac's disk cannot hold both.
    git(
      project,
      'update-index',
      '--add',
      '--cacheinfo',
      `100644,${git(project, 'rev-parse', ':one.py')},ONE.py`,
    );
    git(project, 'commit', '--message', 'Twin');
    const yaml = files['task/task.yaml']!.replace(
      'runner:',
      `commit: "${git(project, 'rev-parse', 'HEAD')}", runner:`,
    );
    const { task } = await freeze('task', writeFiles(project, { 'task/task.yaml': yaml }));
    await expect(task.prove()).rejects.toThrow(/both ONE.py and one.py/);
    await expect(openProject(project, {})).rejects.toThrow(/both ONE.py and one.py/);
  });
});

describe('a test whose parameter changes on each run', () => {
  const breaks = [{ file: 'm.py', from: 'n * 2', to: 'n * 3' }];
  const names = { tests: ['test_m.py'], editable: ['m.py'] };
  function makeProject(claim: string) {
    const project = makeRepository({
      'm.py': 'def double(n):\n    return n * 2\n',
      'test_m.py': `import uuid, pytest
from m import double
@pytest.mark.parametrize("n", [2, 3])
def test_double(n): assert double(n) == n + n
@pytest.mark.parametrize("key", [str(uuid.uuid4())])
def test_any(key): assert ${claim}
`,
    });
    addPytestEnvironment(project);
    return { project, commit: git(project, 'rev-parse', 'HEAD') };
  }
  function withTask(claim: string, fails: string[], ignore: string[]) {
    const { project, commit } = makeProject(claim);
    const task = { format: 1, prompt: 'Mend it.', runner: 'pytest', commit, ...names, ignore };
    return writeFiles(project, {
      'task/task.yaml': JSON.stringify({ ...task, breaks: [{ ...breaks[0], fails }] }),
    });
  }

  it('is ignored by its name', async () => {
    const project = withTask('key', ['test_double'], ['test_any']);
    const { sandbox, task, trial } = await freeze('task', project);
    expect(await checkTask(join(project, 'task'), sandbox)).toMatchObject({
      failing: ['test_m.py::test_double[2]', 'test_m.py::test_double[3]'],
    });
    expect(await trial((dir) => repair(task, dir))).toMatchObject({ passed: true });
  });

  it('is not asked for by a name that no repair could give it', async () => {
    const { task, trial } = await freeze('task', withTask('double(1) == 2', ['test_double', 'test_any'], []));
    expect(await trial((dir) => repair(task, dir))).toMatchObject({ passed: true });
  });

  it('is left out of a made task without its file', async () => {
    const { project: dir, commit } = makeProject('key');
    const [project, sandbox] = [await openProject(dir, {}), await openSandbox(dir)];
    const { signal } = new AbortController();
    const prover = new Prover(project, sandbox, surveySuite(project, sandbox, signal), signal);
    const proved = await prover.prove(candidateOf({ name: 'made', commit, breaks, tests: names.tests }));
    expect(proved).toMatchObject({ candidate: { name: 'made' } });
    expect([...prover.flaky]).toEqual(['test_m.py::test_any']);
  });
});

it('takes a node test that is skipped with an empty reason for no pass', async () => {
  const test = `import test from 'node:test';
import assert from 'node:assert';
import { clamp } from './lib/clamp.mjs';
test('stops at the top', (t) => (clamp.later ? t.skip('') : assert.equal(clamp(12, 0, 10), 10)));
`;
  const { task, trial } = await freeze(
    'tasks/clamp',
    makeFolder(clampTask({ 'clean/clamp.test.mjs': test })),
  );
  const { reason } = await trial((dir) => {
    repair(task, dir);
    rewrite(join(dir, 'lib/clamp.mjs'), (text) => `${text}clamp.later = true;`);
  });
  expect(reason).toMatch(/1 test did not report a pass/);
});
