import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { claude } from '../../../agents/claude/agent.ts';
import { codex } from '../../../agents/codex/agent.ts';
import { AGENTS } from '../../../core/experiment/agents.ts';
import { withScratch } from '../../../host/system/sandbox/folders.ts';
import { checkTask } from '../../../host/tasks/proof.ts';
import { CODEX } from '../../support/codex.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { PREVIOUS_CLIENT } from '../../support/previous-client.ts';
import { commit, git, makeRepository } from '../../support/repositories.ts';
import { CURRENT_CLIENT } from '../../support/user.ts';
import { freeze, repair, type Frozen } from './trials.ts';

const tests = (module: string, ...claims: string[]) =>
  `import unittest, ${module}\nclass Test(unittest.TestCase):\n` +
  claims.map((claim, index) => `    def test_${index}(self): self.assertEqual(${claim})\n`).join('');

let frozen: Frozen;
let project: string;
/** The suite needs this file, which stands for whatever on the machine can break a control. */
let needed: string;
let shared: string;

beforeAll(async () => {
  // Deep enough that its loss does not change the key of the dependencies.
  shared = makeFolder({ 'a/b/c/needed': '' });
  needed = join(shared, 'a/b/c/needed');
  project = makeRepository({
    '.gitignore': 'coverage/\n',
    'prices.py': 'from old_rates import RATE\ndef tax(cents):\n    return 0\n',
    'old_rates.py': 'RATE = 10\n',
    'stock.py': `open(${JSON.stringify(needed)}).close()\ndef left(held, sold):\n    return held - sold\n`,
    'tests/test_prices.py': tests('prices', 'prices.tax(0), 0'),
    'tests/test_stock.py': tests('stock', 'stock.left(5, 2), 3'),
  });
  const parent = git(project, 'rev-parse', 'HEAD');
  rmSync(join(project, 'old_rates.py'));
  const head = commit(project, {
    'prices.py': 'from rates import RATE\ndef tax(cents):\n    return cents * RATE // 100\n',
    'rates.py': 'RATE = 10\n',
    'tests/test_prices.py': tests('prices', 'prices.tax(0), 0', 'prices.tax(100), 10'),
    'tests/test_large.py': tests('prices', 'prices.tax(5000), 500'),
  });
  const own = ['tests/test_prices.py', 'tests/test_large.py'];
  const spec = {
    dependencies: [shared],
    format: 2,
    subject: 'Charge tax',
    prompt: 'The tax on 100 is 10.',
    runner: 'unittest',
  };
  const files = { tests: own, hidden: own, revert: ['prices.py', 'rates.py', 'old_rates.py'] };
  const fails = ['tests/test_prices.py::Test::test_1', 'tests/test_large.py'];
  writeFiles(project, {
    'tasks/tax/task.yaml': JSON.stringify({ ...spec, commit: head, parent, ...files, fails }),
  });
  frozen = await freeze('tasks/tax', project);
});

it('starts from the parent, and passes the fix that renames a file', async () => {
  const { task, trial } = frozen;
  expect(task).toMatchObject({ subject: 'Charge tax', catches_cheats: true, other_tests: 'all' });
  expect(task.referenceRepair()).toMatchObject({ writes: [{ file: 'rates.py' }], deletes: ['old_rates.py'] });
  const grade = await trial((dir) => {
    expect(readdirSync(join(dir, 'tests'))).toEqual(['test_prices.py', 'test_stock.py']);
    expect(readFileSync(join(dir, 'tests/test_prices.py'), 'utf8')).not.toContain('100');
    repair(task, dir);
  });
  expect(grade).toMatchObject({ passed: true, failedTests: [] });
});

it('passes a fix in a file of its own, with tests added and build output left about', async () => {
  const { passed, diff } = await frozen.trial((dir) => {
    writeFiles(dir, {
      'prices.py': 'from levy.vat import tax\n',
      'levy/vat.py': 'def tax(cents):\n    return cents // 10\n',
      'tests/test_prices.py': tests('prices', 'prices.tax(20), 2'),
      'tests/test_mine.py': tests('prices', '1, 2'),
      'coverage/index.html': 'x',
    });
    writeFileSync(join(dir, 'program'), Buffer.alloc(3_000_000));
  });
  expect(passed).toBe(true);
  expect(diff).toContain('+++ b/tests/test_mine.py');
  expect(diff).not.toContain('coverage');
});

it('fails a special case by the hidden tests, even if it writes tests of their names', async () => {
  const { reason, failedTests } = await frozen.trial((dir) =>
    writeFiles(dir, {
      'prices.py': 'def tax(cents):\n    return 10 if cents == 100 else 0\n',
      'tests/test_large.py': tests('prices', '1, 1'),
    }),
  );
  expect(reason).toMatch(/^1 hidden test failed.*Left out of grading: tests\/test_large.py/);
  expect(failedTests).toEqual([
    { test: 'tests/test_large.py::Test::test_0', output: expect.stringContaining('0 != 500') },
  ]);
});

it('fails a fix that breaks another file and deletes its test', async () => {
  const { reason } = await frozen.trial((dir) => {
    repair(frozen.task, writeFiles(dir, { 'stock.py': 'def left(held, sold):\n    return held\n' }));
    rmSync(join(dir, 'tests/test_stock.py'));
  });
  expect(reason).toMatch(/not the rest of the suite. 1 test failed: tests\/test_stock.py/);
});

it.each([
  [claude, CURRENT_CLIENT],
  [claude, PREVIOUS_CLIENT],
  [codex, CODEX],
])(
  'lets the model use git, with a home of its own and one commit that holds nothing of the fix (%#)',
  async (agent, path) => {
    const { task, sandbox } = frozen;
    const command = `test "$HOME" != ${homedir()} && git config --global user.name Me && test "$(git rev-list --all --count)" = 1 && test -z "$(git status --porcelain | grep -v try.sh)" &&
    ! git cat-file --batch-all-objects --batch | grep -q 5000 && echo '# More' >>prices.py && git diff | grep -q More &&
    git add --all && git commit --quiet --message Mine && git clone --quiet . side`;
    await withScratch(sandbox, async (scratch) => {
      const workspace = await task.createWorkspace(scratch);
      expect(workspace).toMatchObject({
        readOnly: [],
        hash: (await task.prove()).workspaceHash,
      });
      const shell = agent.trialShell(
        await agent.executables.identify(path),
        AGENTS[agent.name].defaultModel,
        sandbox,
      );
      expect(await shell.failureOf(command, scratch, workspace)).toBeUndefined();
      const diff = await task.captureEdits(workspace.dir, makeFolder());
      expect([diff.includes('+# More'), diff.includes('b/side/')]).toEqual([true, false]);
    });
  },
);

it('remembers the proof for another run, and still holds no broken control against a trial', async () => {
  const proof = await frozen.task.prove();
  rmSync(needed);
  const { task, trial } = await freeze('tasks/tax', project);
  expect(await task.prove()).toEqual(proof);
  await expect(trial((dir) => repair(task, dir))).rejects.toThrow(/clean control .* no longer passes/);
  // The next run proves the task afresh, and so does not ask for the test that has stopped passing.
  const next = await freeze('tasks/tax', project);
  expect(await next.trial((dir) => repair(task, dir))).toMatchObject({ passed: true });
  writeFileSync(needed, '');
  const checked = await checkTask(join(project, 'tasks/tax'), next.sandbox);
  expect(checked?.suite?.standard.passing).toContain('tests/test_stock.py::Test::test_0');
});
