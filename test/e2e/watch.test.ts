import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY_MS, localDate } from '../../core/input/date.ts';
import { EVERYDAY_MODEL } from '../releases/sample.ts';
import { writeFiles } from '../support/folders.ts';
import { LIGHT_CLIENT, PREVIOUS_LIGHT_CLIENT, REAL_IN_TRIALS } from '../support/light-client.ts';
import { createMachine, until } from '../support/machine.ts';
import { repairs } from '../support/scripts.ts';
import { CHEAPER, installSteadyClient } from '../support/steady-client.ts';
import { temporalClient } from '../support/temporal.ts';
import { attestation, SETTINGS_FILE, type User } from '../support/user.ts';
import { jsonl, reply, user } from '../support/transcripts.ts';
import { startWorker, uniqueName } from '../support/workers.ts';

test('an upgrade is rehearsed and recalibrated exactly once, within the weekly cap', async () => {
  const name = uniqueName('macbook');
  const checked_at = localDate(new Date(Date.now() - 25 * DAY_MS));
  const machine = await createMachine({
    client: PREVIOUS_LIGHT_CLIENT,
    files: { 'access-attestation.json': attestation({ checked_at }) },
  });
  const log = join(machine.root, 'news.txt');
  const news = () => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []);
  writeFiles(machine.home, {
    [SETTINGS_FILE]: `scheduled_trials_per_week: 3\nnotify_command: echo "$CALIBRATE_KIND $CALIBRATE_MESSAGE" >> ${log}\n`,
  });
  const worker = await startWorker(machine, name);
  await machine.calibrate('run');

  expect(await machine.calibrate('watch')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('--yes'),
  });
  await machine.calibrate('watch', '--yes', '--every', '3s');
  const schedule = (await temporalClient()).schedule.getHandle(`watch:${name}:project:quick`);
  const ticks = async (count: number) => {
    const taken = async () => (await schedule.describe()).info.numActionsTaken;
    const before = await taken();
    await until(async () => (await taken()) >= before + count);
  };
  await ticks(2);
  expect(machine.sessions()).toHaveLength(2);
  expect(news()).toEqual([expect.stringMatching(/^expiry/)]);

  worker.process.kill('SIGSTOP');
  machine.installClient(LIGHT_CLIENT);
  expect((await machine.calibrate('status')).stdout).toContain('stale: the client was 2.1.288 and is now');
  await until(async () => (await schedule.describe()).info.numActionsSkippedOverlap >= 2);
  worker.process.kill('SIGCONT');
  await until(() => machine.runs().filter((run) => run.state() === 'finished').length === 3);
  await ticks(2);
  expect(machine.runs().map((run) => [run.record().origin, run.record().rehearsal])).toEqual([
    ['command', false],
    ['schedule', true],
    ['schedule', false],
  ]);
  expect(machine.sessions()).toHaveLength(4);
  expect((await machine.calibrate('status')).stdout).toMatch(
    /USE_MEDIUM of .*, current\n +last results: USE_MEDIUM USE_MEDIUM/,
  );

  machine.installClient(PREVIOUS_LIGHT_CLIENT);
  await until(() => news().length === 2);
  expect(news()[1]).toContain('parked Scheduled runs may spend 3 trials a week');
  expect((await machine.calibrate('watch', '--stop')).stdout).toContain('Stopped');
  await expect(schedule.describe()).rejects.toThrow();
  expect(machine.sessions()).toHaveLength(4);
});

test("a user's unfinished run holds up the watch, and they are told", async () => {
  const machine = await createMachine({ client: LIGHT_CLIENT });
  const log = join(machine.root, 'news.txt');
  writeFiles(machine.home, { [SETTINGS_FILE]: `notify_command: echo "$CALIBRATE_MESSAGE" >> ${log}\n` });
  await startWorker(machine, uniqueName('imac'));
  await machine.calibrateWith({ ANTHROPIC_API_KEY: 'made-up' }, 'run');
  await machine.calibrate('watch', '--yes');
  const news = await until(() => existsSync(log) && readFileSync(log, 'utf8'));
  await machine.calibrate('watch', '--stop');
  expect(news).toContain(`your run ${machine.runs()[0]?.id} is parked. Resume it`);
  expect(machine.api.requests).toEqual([]);
});

test('stopping a watch withdraws the tick that waits for a sleeping machine', async () => {
  const [machine, name, client] = [
    await createMachine({ client: LIGHT_CLIENT }),
    uniqueName('asleep'),
    await temporalClient(),
  ];
  const id = `watch:${name}:project:quick`;
  const describe = () => client.schedule.getHandle(id).describe();
  await machine.calibrate('watch', '--yes', '--on', name);
  const { action } = await until(async () => (await describe()).info.recentActions[0]);

  await machine.start(['watch', '--yes', '--on', name, '--every', '2h']);
  await until(async () => (await describe()).info.numActionsSkippedOverlap > 0);
  expect((await describe()).spec.intervals).toMatchObject([{ every: 7_200_000 }]);

  await machine.start(['watch', '--stop', '--on', name]);
  const tick = await client.workflow.getHandle(action.workflow.workflowId).describe();
  expect(tick.status.name).toBe('TERMINATED');
});

test('a scheduled run that three voids stopped is resumed by the next tick', async () => {
  const machine: User = await createMachine({
    client: REAL_IN_TRIALS,
    script(request) {
      if (machine.sessions().length >= 3) machine.installClient(LIGHT_CLIENT);
      return machine.sessions().length <= 3
        ? { error: { status: 529, type: 'overloaded_error', message: 'Overloaded' } }
        : repairs(request);
    },
  });
  await startWorker(machine, uniqueName('imac'));
  await machine.calibrate('watch', '--yes', '--every', '2s');
  const real = () => machine.runs().filter((run) => !run.record().rehearsal);
  await until(() => real()[0]?.state() === 'finished');
  await machine.calibrate('watch', '--stop');
  expect(real().map((run) => run.results()?.decision)).toEqual(['USE_MEDIUM']);
  expect(machine.sessions()).toEqual(['high', 'high', 'high', 'high', 'medium']);
});

test('a canary carries an applied verdict over edits, at most weekly under a watch, unless it is about what was edited', async () => {
  const skill = (text: string) => ({
    '.claude/skills/deploy/SKILL.md': `---\nname: deploy\ndescription: ${text}\n---\nSteps.\n`,
  });
  const study = `rule: study
baseline: { name: high, effort: high, setup: mine }
candidates: [{ name: medium, effort: medium, without: { skills: [deploy] } }]
tasks: [invoice]
min_tasks: 1`;
  const machine = await createMachine({
    files: { 'experiments/mine.yaml': study, 'CLAUDE.md': 'Be brief.\n', ...skill('Deploys.') },
  });
  const { projectDir, calibrate } = machine;
  const session = (id: string, output: number) => {
    const [at, where] = [new Date().toISOString(), { cwd: projectDir, sessionId: id }];
    const rows = jsonl(user(at, 'Mend it', where), reply(at, id, { output, ...where }));
    writeFiles(machine.home, { [`.claude/projects/project/${id}.jsonl`]: rows });
  };
  const status = async () => (await calibrate('status')).stdout;
  writeFiles(machine.home, EVERYDAY_MODEL);
  installSteadyClient(machine, CHEAPER);
  expect((await calibrate('run', 'mine', '--yes', '--jobs', '2')).stdout).toContain('USE_MEDIUM');
  expect(await status()).toContain('not applied; `calibrate apply mine`');

  writeFiles(projectDir, skill('Deploys with care.'));
  expect((await calibrate('run', 'mine', '--canary', '--yes')).stderr).toContain('test the new set-up');
  writeFiles(projectDir, skill('Deploys.'));
  session('before', 4000);
  expect((await calibrate('apply', '--project', '--yes')).exitCode).toBe(0);
  expect(JSON.parse(machine.read('.claude/settings.json'))).toMatchObject({ effortLevel: 'medium' });
  session('since', 2000);
  expect(await status()).toMatch(
    /current\n +applied on .*\n.*cost \$0.2\d* before \(1 request\) and \$0.1\d* since .* observation/,
  );

  writeFiles(projectDir, { 'CLAUDE.md': 'Be brief.\nUse tabs.\n' });
  const name = uniqueName('imac');
  await startWorker(machine, name);
  await calibrate('watch', 'mine', '--yes', '--every', '3s');
  const canaries = () =>
    machine.runs().filter((run) => run.record().rule === 'canary' && !run.record().rehearsal);
  const canary = await until(() => canaries().find((run) => run.state() === 'finished'));
  expect(readFileSync(canary.path('pre-artifacts/setup.json'), 'utf8')).toMatch(/deploy[^]*Use tabs/);
  expect(await status()).toMatch(/USE_MEDIUM of .*, current\n +applied on/);

  writeFiles(projectDir, { 'CLAUDE.md': 'Use spaces.\n' });
  const schedule = (await temporalClient()).schedule.getHandle(`watch:${name}:project:mine`);
  const taken = async () => (await schedule.describe()).info.numActionsTaken;
  const ticks = await taken();
  await until(async () => (await taken()) >= ticks + 2);
  await calibrate('watch', 'mine', '--stop');
  expect([canaries().length, await status()]).toEqual([
    1,
    expect.stringContaining('stale: your set-up has changed'),
  ]);
}, 600_000);
