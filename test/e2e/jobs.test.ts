import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine } from '../support/machine.ts';
import { CHEAPER, installSteadyClient } from '../support/steady-client.ts';
import { studyOfPairs } from '../support/scripts.ts';

test('a baseline trial is paid for once, by any number of jobs, and verifies when its run has gone', async () => {
  const machine = await createMachine({
    files: { 'experiments/short.yaml': studyOfPairs(2), 'experiments/long.yaml': studyOfPairs(3) },
  });
  installSteadyClient(machine, CHEAPER, LIGHT_CLIENT);
  const run = async (...args: string[]) =>
    JSON.parse((await machine.calibrate('run', ...args, '--yes', '--json')).stdout);
  const paid = (effort: string) =>
    machine
      .read('../trials.log')
      .split('\n')
      .filter((line) => line === effort).length;

  const lender = await run('short', '--jobs', '4');
  expect([lender.pairs, paid('high'), paid('medium')]).toEqual([2, 2, 2]);
  expect(await run('long', '--jobs', '4')).toMatchObject({ valid: true, pairs: 3, cost_estimate_usd: 0.031 });
  expect([paid('high'), paid('medium')]).toEqual([3, 5]);

  const [first, second] = machine.runs();
  const baseline = second?.results()?.trials.filter(({ arm }) => arm === 'high');
  expect(baseline?.map(({ kept_from }) => kept_from)).toEqual([lender.run_id, lender.run_id, undefined]);
  rmSync(first!.path(), { recursive: true });
  expect(await machine.calibrate('verify')).toMatchObject({ exitCode: 0 });

  await run('short', '--fresh');
  expect(paid('high')).toBe(5);
});
