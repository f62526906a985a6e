import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { EVERYDAY_MODEL } from '../releases/sample.ts';
import { writeFiles } from '../support/folders.ts';
import { createMachine, until } from '../support/machine.ts';
import { commit, git } from '../support/repositories.ts';
import { installSteadyClient } from '../support/steady-client.ts';
import { seedUsage } from '../support/user.ts';

const NUMBERS = Array.from({ length: 24 }, (_, index) => index + 2);
const source = (numbers: number[]) =>
  numbers.map((n) => `def fee${n}(total):\n    return total + ${n}\n`).join('\n\n');
const tests = (numbers: number[]) =>
  `import unittest\nimport fees\n\nclass Fees(unittest.TestCase):\n${numbers
    .flatMap((n) =>
      [1, 5].map(
        (total) =>
          `    def test_fee${n}_${total}(self):\n        self.assertEqual(fees.fee${n}(${total}), ${n + total})\n`,
      ),
    )
    .join('\n')}`;

test('start leads from a repository to a verdict, spends only after a yes, and goes on where it stopped', async () => {
  const machine = await createMachine();
  const { projectDir, calibrate } = machine;
  rmSync(join(projectDir, 'access-attestation.json'));
  git(projectDir, 'init', '--quiet');
  for (const numbers of [NUMBERS.slice(0, -1), NUMBERS])
    commit(projectDir, { 'fees.py': source(numbers), 'test_fees.py': tests(numbers) });
  writeFiles(machine.home, EVERYDAY_MODEL);
  writeFiles(machine.root, { 'trials.log': '' });
  const paid = () => machine.read('../trials.log').split('\n').length - 1;
  const mends = { repairs: false, writes: { 'fees.py': source(NUMBERS) } };
  const costing = (medium: number) => {
    installSteadyClient(machine, { high: { ...mends, cost: 0.01 }, medium: { ...mends, cost: medium } });
  };
  const editLadder = (max_pairs: number) => {
    const ladder = parse(machine.read('experiments/ladder.yaml'));
    const edited = {
      ...ladder,
      candidates: ladder.candidates.slice(0, 1),
      limits: { ...ladder.limits, max_pairs },
    };
    writeFiles(projectDir, { 'experiments/ladder.yaml': stringify(edited) });
  };

  costing(0.02);
  seedUsage(machine, 10);
  const unasked = await calibrate('start');
  expect(unasked.stderr).toMatch(
    /access-attestation.json[^]*1 task, and a study needs 20[^]*In all it takes[^]*Add --yes/,
  );
  expect([unasked.exitCode, paid(), machine.runs()]).toEqual([2, 0, []]);

  writeFiles(machine.home, { '.claude/settings.json': '{ "model": "opus" }' });
  expect(await calibrate('start', '--yes')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('init --force'),
  });
  writeFiles(machine.home, EVERYDAY_MODEL);

  editLadder(2);
  const dearer = await calibrate('start', '--yes');
  expect(dearer.stderr).toContain('No setting is worth a study');
  expect([dearer.exitCode, (await calibrate('start', '--yes')).exitCode, paid()]).toEqual([0, 0, 4]);

  costing(0.004);
  editLadder(3);
  const stopped = machine.start(['start', '--yes']);
  await until(() => paid() >= 14);
  stopped.kill('SIGINT');
  expect((await stopped).exitCode).toBe(130);
  // A study that has begun was agreed to.
  const ended = await calibrate('start', '--jobs', '2');
  expect(ended.stdout, ended.stderr).toMatch(/^DECISION: USE_MEDIUM\nReport: .*report.md$/);
  expect(ended.stderr).toContain('`calibrate apply mine`');

  const total = paid();
  expect(await calibrate('start', '--yes')).toMatchObject({ exitCode: 0, stdout: ended.stdout });
  expect([paid(), existsSync(join(projectDir, '.claude/settings.local.json'))]).toEqual([total, false]);

  installSteadyClient(machine, { high: { ...mends, cost: 0.01 }, medium: { repairs: false, cost: 0.004 } });
  expect((await calibrate('run', 'mine', '--canary', '--yes')).stderr).toContain('revoked');
  const withCanary = paid();
  expect((await calibrate('start', '--yes')).stdout).toContain('DECISION: KEEP_HIGH');
  expect(paid()).toBe(withCanary);
}, 600_000);
