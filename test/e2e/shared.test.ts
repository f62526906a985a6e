import { expect, test } from 'vitest';
import { sharedWorkflowId } from '../../core/names.ts';
import { EVERYDAY_MODEL } from '../releases/sample.ts';
import { writeFiles } from '../support/folders.ts';
import { LIGHT_CLIENT, PREVIOUS_LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine, until, type MachineOptions } from '../support/machine.ts';
import { PREVIOUS_CLIENT_VERSION } from '../support/previous-client.ts';
import { silence, studyOfPairs } from '../support/scripts.ts';
import { CHEAPER, installSteadyClient } from '../support/steady-client.ts';
import { historyText, temporalClient } from '../support/temporal.ts';
import { SETTINGS_FILE } from '../support/user.ts';
import { uniqueName } from '../support/workers.ts';

const json = (stdout: string) => JSON.parse(stdout);

async function member(name: string, experiment: string, options: MachineOptions = {}, habits = CHEAPER) {
  const machine = await createMachine({
    files: { [`experiments/${experiment}.yaml`]: studyOfPairs(60) },
    ...options,
  });
  writeFiles(machine.home, { [SETTINGS_FILE]: `machine: ${name}\n`, ...EVERYDAY_MODEL });
  writeFiles(machine.root, { 'trials.log': '' });
  installSteadyClient(machine, habits, options.client ?? LIGHT_CLIENT);
  const paid = () => machine.read('../trials.log').split('\n').length - 1;
  return {
    ...machine,
    paid,
    join: () => machine.start(['run', experiment, '--shared', '--yes', '--json', '--wait', '2s']),
  };
}

test('three members, of whom the first is killed and one joins late, end with one verdict that verifies and applies', async () => {
  const experiment = uniqueName('team');
  const [first, second, late] = await Promise.all([
    member('ann', experiment),
    member('bo', experiment),
    member('cy', experiment),
  ]);
  const killed = first.join();
  await until(() => first.paid() >= 2);
  const others = [second.join()];
  await until(() => second.paid() >= 2);
  killed.kill('SIGKILL');
  others.push(late.join());
  const outputs = [...(await Promise.all(others)), await first.join()];

  const results = outputs.map(({ stdout, stderr }) => ({ ...json(stdout), stderr }));
  for (const result of results)
    expect(result, result.stderr).toMatchObject({
      decision: 'USE_MEDIUM',
      valid: true,
      pairs: results[0].pairs,
    });
  const shares: { name: string; pairs: number }[] = results[0].members;
  expect(shares.map(({ name }) => name).sort()).toEqual(['ann', 'bo', 'cy']);
  expect(shares.reduce((sum, { pairs }) => sum + pairs, 0)).toBe(results[0].pairs);
  // At most two pairs for each job more than one machine would pay for.
  expect(first.paid() + second.paid() + late.paid()).toBeLessThanOrEqual(2 * (results[0].pairs + 6));

  for (const each of [first, second, late]) {
    expect(await each.calibrate('verify', '--no-regrade')).toMatchObject({
      exitCode: 0,
      stdout: 'USE_MEDIUM',
    });
    expect(await each.calibrate('decide')).toMatchObject({ stdout: 'USE_MEDIUM' });
    writeFiles(each.home, EVERYDAY_MODEL);
    expect(await each.calibrate('apply', '--yes')).toMatchObject({ exitCode: 0 });
  }
  expect((await second.calibrate('status')).stdout).toMatch(/member ann: \d+ pairs?, \$[\d.]+ paid/);
  expect((await second.calibrate('report')).stdout).toMatch(/## Members[^]*bo \(this machine\)/);
  const history = await historyText(await temporalClient(), sharedWorkflowId(experiment, false));
  for (const secret of [second.root, 'Repair invoice', 'subtotal_cents', 'made-up'])
    expect(history).not.toContain(secret);
}, 600_000);

test('a member with the wrong key, tasks or version is told which, before it spends', async () => {
  const experiment = uniqueName('team');
  const host = await createMachine({
    client: LIGHT_CLIENT,
    script: silence,
    files: { [`experiments/${experiment}.yaml`]: studyOfPairs(60) },
  });
  const hosting = host.calibrate('run', experiment, '--shared', '--yes');
  await until(() => host.sessions().length > 0);

  const tasks = {
    [`experiments/${experiment}.yaml`]: studyOfPairs(60).replace('[invoice]', '[invoice, pagination]'),
  };
  for (const [options, words] of [
    [{ env: { CALIBRATE_KEY: 'd1'.repeat(32) } }, 'another key than yours'],
    [{ files: tasks }, 'pagination (only here)'],
    [{ client: PREVIOUS_LIGHT_CLIENT }, `this machine has ${PREVIOUS_CLIENT_VERSION}`],
  ] as const) {
    const other = await member('bo', experiment, options);
    const { stdout, exitCode } = await other.join();
    expect([exitCode, json(stdout).reasons, other.paid()]).toEqual([1, [expect.stringContaining(words)], 0]);
  }
  await host.start(['cancel']);
  await hosting;
  const study = (await temporalClient()).workflow.getHandle(sharedWorkflowId(experiment, false));
  expect((await study.describe()).status.name).toBe('TERMINATED');
});
