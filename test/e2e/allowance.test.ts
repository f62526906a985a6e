import { expect, test } from 'vitest';
import { LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine, until } from '../support/machine.ts';
import { atMedium, repairs, silence } from '../support/scripts.ts';
import { seedUsage } from '../support/user.ts';

test('the plan is asked before any call: credits park the run, and a full week makes it wait', async () => {
  const machine = await createMachine();
  seedUsage(machine, 10, { credits: true });
  expect(await machine.calibrate('run')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('usage credits are on'),
  });

  seedUsage(machine, 99);
  const waiting = machine.calibrate('run');
  await until(() => machine.runs().at(-1)?.status().state === 'waiting');
  expect(machine.api.requests).toEqual([]);
  expect((await machine.calibrate('run', '--reserve', '100')).stdout).toContain('DECISION: USE_MEDIUM');
  expect((await waiting).stderr).toContain('The seven day window is 99% used');
});

test('a paused run goes on under a renewed attestation, of a plan that is new here too', async () => {
  const machine = await createMachine({ client: LIGHT_CLIENT, script: atMedium(silence) });
  const paused = machine.start(['run']);
  await until(() => machine.sessions().length === 2);
  paused.kill('SIGINT');
  await paused;

  for (const plan of ['Ultra', 'Nova 40x']) {
    const flags = ['--plan', plan, '--included', '--credits-off', '--subscription-login'];
    expect(await machine.calibrate('attest', ...flags)).toMatchObject({
      exitCode: 0,
      stderr: expect.stringContaining('goes on'),
    });
  }
  machine.setScript(repairs);
  expect(await machine.calibrate('run')).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('USE_MEDIUM'),
  });
  expect(await machine.calibrate('run')).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('Plan tier: Nova 40x'),
  });
  expect(await machine.calibrate('decide')).toMatchObject({ stdout: 'USE_MEDIUM' });
});
