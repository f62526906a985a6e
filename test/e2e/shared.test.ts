import { expect, inject, test } from 'vitest';
import { runWorkflowId, sharedWorkflowId } from '../../core/names.ts';
import { sharedQueue } from '../../core/run/shared.ts';
import { readMembership } from '../../host/run/membership.ts';
import { EVERYDAY_MODEL } from '../releases/sample.ts';
import { writeFiles } from '../support/folders.ts';
import { LIGHT_CLIENT, PREVIOUS_LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine, until, type MachineOptions } from '../support/machine.ts';
import { PREVIOUS_CLIENT_VERSION } from '../support/previous-client.ts';
import { silence, studyOfPairs } from '../support/scripts.ts';
import { CHEAPER, installSteadyClient } from '../support/steady-client.ts';
import { historyText, temporalClient } from '../support/temporal.ts';
import { SETTINGS_FILE } from '../support/user.ts';
import { startWorker, uniqueName } from '../support/workers.ts';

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
    join: (...more: string[]) =>
      machine.start(['run', experiment, '--shared', '--yes', '--json', '--wait', '2s', ...more]),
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
  const others = [second.join('--max-cost', '0.1')];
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

  expect(results[0].cost_estimate_usd).toBeLessThanOrEqual(0.1);

  // Whoever comes after the verdict has it for nothing, or is told it.
  const [after, older] = await Promise.all([
    member('di', experiment),
    member('ed', experiment, { client: PREVIOUS_LIGHT_CLIENT }),
  ]);
  const [adopted, refused] = await Promise.all([after.join(), older.join()]);
  expect(json(adopted.stdout), adopted.stderr).toMatchObject({
    decision: 'USE_MEDIUM',
    valid: true,
    pairs: results[0].pairs,
  });
  expect(json(refused.stdout).reasons[0]).toContain('has finished, with the verdict USE_MEDIUM');
  expect([after.paid(), older.paid()]).toEqual([0, 0]);

  for (const each of [first, second, late, after]) {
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
  const ownHistory = await historyText(await temporalClient(), runWorkflowId('bo', results[0].run_id));
  for (const secret of [
    second.root,
    'Repair invoice',
    'subtotal_cents',
    'made-up',
    'planTier',
    results[0].reasons[0],
  ])
    expect(history + ownHistory).not.toContain(secret);
}, 900_000);

test('a study outlives the cancel of its first member, and is resumed only on its server and at its user’s word', async () => {
  const experiment = uniqueName('team');
  const [first, second] = await Promise.all([member('ann', experiment), member('bo', experiment)]);
  const { workflow } = await temporalClient();
  const study = workflow.getHandle(sharedWorkflowId(experiment, false));
  const status = async () => (await study.describe()).status.name;
  const isCapped = ({ runs }: typeof first) => runs()[0]?.latestActivity()?.includes('reached its cap');

  const paused = first.join('--max-cost', '0.02');
  await until(() => isCapped(first));
  paused.kill('SIGINT');
  await paused;
  const embedded = await first.calibrateWith({ TEMPORAL_ADDRESS: '' }, 'run', experiment);
  expect(embedded.stderr).toContain(`with TEMPORAL_ADDRESS=${inject('temporalAddress')}`);
  expect([embedded.exitCode, first.paid()]).toEqual([2, 2]);

  const worker = await startWorker(second, experiment);
  const elsewhere = await second.calibrateWith(
    { TEMPORAL_NAMESPACE: 'other' },
    'run',
    experiment,
    '--shared',
    '--detach',
  );
  expect(elsewhere.stderr).toContain('would never reach a study on');
  await second.join('--max-cost', '0.02', '--detach');
  await until(() => isCapped(second));
  await first.calibrate('cancel');
  expect(await status()).toBe('RUNNING');

  worker.process.kill('SIGKILL');
  await worker.process;
  await first.calibrate('cancel', experiment, '--shared');
  const restarted = await startWorker(second, experiment);
  await until(() => second.runs()[0]?.state() === 'parked');
  expect([await status(), second.paid()]).toEqual(['TERMINATED', 2]);

  const { memo = {} } = await study.describe();
  await workflow.start('sharedStudy', {
    workflowId: study.workflowId,
    taskQueue: sharedQueue('0.0.0', experiment),
    memo,
  });
  expect((await second.calibrate('run', experiment)).stderr).toContain('runs on another release');
  expect(await status()).toBe('RUNNING');
  await study.terminate();

  await second.calibrate('run', experiment, '--detach', '--max-cost', '0.04');
  await until(() => second.paid() === 4);
  await until(() => readMembership(second.runs()[0]!)?.ledger.trials.length === 6);
  restarted.process.kill('SIGKILL');
  await restarted.process;
  await study.terminate();

  const moved = second.start(['run', experiment, '--moved', '--max-cost', '0.06'], { TEMPORAL_ADDRESS: '' });
  await until(() => readMembership(second.runs()[0]!)?.ledger.trials.length === 8);
  moved.kill('SIGINT');
  await moved;
  expect(second.paid()).toBe(6);
}, 900_000);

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
    expect(await historyText(await temporalClient(), runWorkflowId('bo', json(stdout).run_id))).not.toContain(
      words,
    );
  }
  await host.start(['cancel']);
  await hosting;
  const study = (await temporalClient()).workflow.getHandle(sharedWorkflowId(experiment, false));
  expect((await study.describe()).status.name).toBe('TERMINATED');
});
