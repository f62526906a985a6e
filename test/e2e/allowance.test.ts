import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY_MS } from '../../core/input/date.ts';
import { writeFiles } from '../support/folders.ts';
import { LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine, until } from '../support/machine.ts';
import { atMedium, repairs, silence, studyOfPairs } from '../support/scripts.ts';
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

test('--spare spends nothing while usage is unknown, the week is young or the user is at work, and says why', async () => {
  const machine = await createMachine({ files: { 'experiments/short.yaml': studyOfPairs(1) } });
  const waitsFor = async (words: RegExp, ...flags: string[]) => {
    const command = machine.calibrate('run', 'short', '--yes', ...flags);
    await until(() => words.test(machine.runs()[0]?.latestActivity() ?? ''));
    expect((await machine.start(['status'])).stdout).toMatch(words);
    command.kill('SIGINT');
    await command;
    expect(machine.api.requests).toEqual([]);
  };
  await waitsFor(/usage cannot be read/, '--spare');
  // A resumed run stays on spare allowance without the flag.
  seedUsage(machine, 20, { resetsInMs: 4 * DAY_MS });
  await waitsFor(/20% used, and the rest is yours[^]*expects to end on \w+/);

  seedUsage(machine, 20, { resetsInMs: DAY_MS });
  writeFiles(machine.home, { '.claude/projects/shop/today.jsonl': '' });
  await waitsFor(/your own sessions was active/);

  utimesSync(join(machine.home, '.claude/projects/shop/today.jsonl'), 0, 0);
  seedUsage(machine, 20, { resetsInMs: DAY_MS });
  expect(await machine.calibrate('run', 'short')).toMatchObject({ exitCode: 0 });
  expect(machine.sessions()).toHaveLength(2);
});
