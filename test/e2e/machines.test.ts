import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { msToTs } from '@temporalio/common';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { machineQueue, runQueue } from '../../core/names.ts';
import type { Signature } from '../../core/run/machines.ts';
import { requestOf } from '../../core/run/run.ts';
import { listAsked } from '../../host/machine/combined.ts';
import { sign } from '../../host/system/signing.ts';
import { loadExperiment } from '../../host/run/experiments.ts';
import { PACKAGE_DIR } from '../../host/system/paths.ts';
import { workflowIdOf } from '../../worker/executions.ts';
import { writeFiles } from '../support/folders.ts';
import { LIGHT_CLIENT, PREVIOUS_LIGHT_CLIENT, PREVIOUS_REAL_IN_TRIALS } from '../support/light-client.ts';
import { createLink } from '../support/link.ts';
import { COMMON_KEY, createMachine, until } from '../support/machine.ts';
import { PREVIOUS_CLIENT_VERSION } from '../support/previous-client.ts';
import { atMedium, DONE, repairs, silence } from '../support/scripts.ts';
import { historyText, temporalClient } from '../support/temporal.ts';
import { attestation, DATA_FOLDER } from '../support/user.ts';
import { startWorker, uniqueName } from '../support/workers.ts';

test('two machines that share only the server each give a verdict, and both must agree', async () => {
  const imac = await createMachine({ client: LIGHT_CLIENT, embedded: true });
  const { address } = await startWorker(imac, 'imac', 'serve');
  const macbook = await createMachine({
    client: PREVIOUS_REAL_IN_TRIALS,
    projectName: 'elsewhere',
    env: { TEMPORAL_ADDRESS: address },
  });
  await startWorker(macbook, 'macbook');

  const both = await imac.calibrate('run', '--on', 'imac,macbook', '--json');
  const result = JSON.parse(both.stdout);
  expect(result, both.stderr).toMatchObject({
    decision: 'USE_MEDIUM',
    valid: true,
    pairs: 2,
    machines: {
      imac: { decision: 'USE_MEDIUM' },
      macbook: { decision: 'USE_MEDIUM', client_version: PREVIOUS_CLIENT_VERSION },
    },
  });
  expect([imac.sessions(), macbook.sessions()]).toEqual([
    ['high', 'medium'],
    ['high', 'medium'],
  ]);
  expect(await macbook.calibrate('decide')).toMatchObject({ stdout: 'USE_MEDIUM' });
  expect((await imac.calibrate('report')).stdout).toContain(
    `| macbook | USE_MEDIUM | ${PREVIOUS_CLIENT_VERSION} |`,
  );

  const client = await temporalClient(address);
  const workflowId = `macbook:${result.machines.macbook.run_id}`;
  const history = await historyText(client, workflowId);
  expect(history).toContain('run high, pair 1 (invoice) on macbook');
  expect(history).not.toMatch(new RegExp(`${macbook.root}|BENCHMARK_PYTHON|made-up`));
  const { searchAttributes } = await client.workflow.getHandle(workflowId).describe();
  expect(searchAttributes).toMatchObject({
    Experiment: ['quick'],
    Machine: ['macbook'],
    ClientVersion: [PREVIOUS_CLIENT_VERSION],
    Verdict: ['USE_MEDIUM'],
  });
  const { config } = await client.workflowService.describeNamespace({ namespace: 'default' });
  expect(Number(config?.workflowExecutionRetentionTtl?.seconds)).toBe(365 * 86_400);

  // A busy machine that misses the survey is shown as it last reported.
  const shown = `macbook: client ${PREVIOUS_CLIENT_VERSION}, online.*\\n  elsewhere/quick: USE_MEDIUM of .*, current`;
  await expect
    .poll(async () => (await imac.calibrate('status')).stdout, { timeout: 60_000 })
    .toMatch(new RegExp(shown));

  macbook.setScript(atMedium(() => DONE));
  macbook.installClient(PREVIOUS_LIGHT_CLIENT);
  expect(await imac.calibrate('run', '--on', 'imac,macbook')).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('imac: USE_MEDIUM\nmacbook: KEEP_HIGH\nDECISION: KEEP_HIGH'),
  });
});

test('a parked machine says why, and one that sleeps is unverified and spends nothing when it wakes', async () => {
  const [parkedName, asleepName] = [uniqueName('imac'), uniqueName('macbook')];
  const parked = await createMachine({
    client: LIGHT_CLIENT,
    files: { 'access-attestation.json': attestation({ plan_tier: 'Pro' }) },
  });
  const asleep = await createMachine({ client: LIGHT_CLIENT });
  const [, sleeper] = await Promise.all([startWorker(parked, parkedName), startWorker(asleep, asleepName)]);
  sleeper.process.kill('SIGSTOP');

  const { stdout, exitCode } = await parked.calibrate(
    'run',
    '--on',
    `${parkedName},${asleepName}`,
    '--wait',
    '4s',
    '--json',
  );
  sleeper.process.kill('SIGCONT');
  expect(JSON.parse(stdout)).toMatchObject({
    decision: 'KEEP_HIGH',
    valid: false,
    machines: {
      [parkedName]: { decision: 'PARKED', reasons: [expect.stringContaining('"plan_tier" is "Pro"')] },
      [asleepName]: { decision: 'UNVERIFIED' },
    },
  });
  expect(stdout).not.toContain(`${parked.projectDir}/access`);
  expect(exitCode).toBe(3);

  // It answers again, so it has been through whatever was waiting for it.
  await until(async () =>
    (await parked.calibrate('status')).stdout.match(new RegExp(`${asleepName}: .*online`)),
  );
  expect(asleep.runs()).toEqual([]);
  expect([...parked.api.requests, ...asleep.api.requests]).toEqual([]);
});

test('a machine that accepts after its asker was killed waits for the same command', async () => {
  const name = uniqueName('macbook');
  const [machine, client] = await Promise.all([createMachine({ client: LIGHT_CLIENT }), temporalClient()]);
  const killed = machine.start(['run', '--on', name, '--wait', '10m']);
  const { question } = await until(() => listAsked(machine.projectDir)[0]);
  const asking = client.workflow.getHandle(`${question.run_id}:${name}`);
  await until(async () => (await asking.describe().catch(() => undefined))?.raw.pendingActivities?.length);
  killed.kill('SIGKILL');
  await startWorker(machine, name);
  await until(() => machine.runs().length);
  expect(machine.api.requests).toEqual([]);

  expect((await machine.calibrate('run', '--on', name)).stdout).toContain('DECISION: USE_MEDIUM');
  expect(machine.sessions()).toEqual(['high', 'medium']);
});

test('a request that is not signed, is repeated, or has a path, a command or a wrong hash runs nothing', async () => {
  const name = uniqueName('imac');
  const machine = await createMachine({ client: LIGHT_CLIENT });
  await startWorker(machine, name);
  const client = await temporalClient();
  const ref = {
    project: 'project',
    experiment: 'quick',
    hash: (await loadExperiment(machine.projectDir, 'quick')).hash,
  };
  const start = (type: string, input: unknown) =>
    client.workflow.execute(type, {
      workflowId: uniqueName('by-hand'),
      taskQueue: machineQueue(name),
      args: [input],
    });
  const ask = (changes: object, signature?: Signature) =>
    start('askMachine', {
      ref: { ...ref, ...changes },
      machine: name,
      rehearsal: false,
      waitMs: 60_000,
      signature,
    });
  const parked = (words: string) => ({ state: 'parked', reasons: [expect.stringContaining(words)] });

  const refused = { cause: { type: 'BadRequest' } };
  await expect(ask({ experiment: '../../experiments/quick' })).rejects.toMatchObject(refused);
  await expect(ask({ project: machine.projectDir })).rejects.toMatchObject(refused);
  await expect(ask({ command: 'touch ran' })).rejects.toMatchObject(refused);
  await expect(
    start('calibrate', { ...ref, runId: 'quick-1', machine: name, rehearsal: false }),
  ).rejects.toMatchObject(refused);
  expect(await ask({})).toMatchObject(parked('is not signed'));
  await expect(start('watchTick', { ref, machine: name })).rejects.toMatchObject({
    cause: { cause: { message: expect.stringContaining('is not signed') } },
  });
  expect(machine.read(`../home/${DATA_FOLDER}/notifications.jsonl`)).toContain('Run `calibrate watch` again');
  const stranger = await createMachine({ client: LIGHT_CLIENT, env: { CALIBRATE_KEY: '' } });
  expect((await stranger.calibrate('run', '--on', name)).stderr).toContain('is not signed with its key');

  vi.stubEnv('CALIBRATE_KEY', COMMON_KEY);
  const other = { hash: '0'.repeat(64) };
  const signature = sign('run', { ...ref, ...other, rehearsal: false }, [name], 60_000);
  expect(await ask(other, signature)).toMatchObject(parked('not the 000000000000'));
  expect(await ask(other, signature)).toMatchObject(parked('once already'));
  const watched = { ...ref, signature: sign('watch', ref, [name], null) };
  const { hash: _, ...named } = ref;
  await start('stopWatch', {
    machine: name,
    request: { ...named, signature: sign('stop watch', named, [name], null) },
  });
  await expect(start('watchTick', { ref: watched, machine: name })).rejects.toMatchObject({
    cause: { cause: { message: 'That watch was stopped.' } },
  });
  expect(machine.runs()).toEqual([]);
  expect(machine.api.requests).toEqual([]);
});

test('a detached run outlives its worker, is paused by Ctrl-C and ends with cancel', async () => {
  const name = uniqueName('imac');
  const machine = await createMachine({ client: LIGHT_CLIENT, script: atMedium(silence) });
  const noClient = () =>
    until(async () => !(await machine.processes()).some((line) => line.includes('--restricted')));
  expect(await machine.calibrate('run', '--detach')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('needs a worker'),
  });

  const first = await startWorker(machine, name);
  const { stdout: id } = await machine.calibrate('run', '--detach');
  await until(() => machine.sessions().length === 2);
  expect((await machine.start(['status'])).stdout).toContain(`${id} is running: run medium`);
  first.process.kill('SIGKILL');
  await noClient();
  await startWorker(machine, name);
  await until(() => machine.sessions().length === 3);

  const attached = machine.calibrate('run');
  await new Promise((resolve) => attached.stderr.once('data', resolve));
  attached.kill('SIGINT');
  expect(await attached).toMatchObject({ exitCode: 130 });
  await noClient();
  await sleep(1500); // Three of the worker's scans, in which it must not take the run up again.
  expect(machine.runs().map((run) => run.state())).toEqual(['paused']);

  await machine.calibrate('run', '--detach');
  await until(() => machine.sessions().length === 4);
  expect((await machine.start(['cancel'])).stdout).toContain(id);
  expect((await machine.processes()).filter((line) => line.includes('--restricted'))).toEqual([]);
  expect(machine.sessions()).toEqual(['high', 'medium', 'medium', 'medium']);

  machine.setScript(repairs);
  expect(JSON.parse((await machine.calibrate('run', '--json')).stdout)).toMatchObject({
    decision: 'USE_MEDIUM',
    run_id: expect.not.stringContaining(id),
  });
});

test('a machine that goes silent in mid-run is unverified, and starts no further trial when it is back', async () => {
  const [name, link] = [uniqueName('macbook'), await createLink()];
  const asker = await createMachine({ client: LIGHT_CLIENT });
  const macbook = await createMachine({ client: LIGHT_CLIENT, env: { TEMPORAL_ADDRESS: link.address } });
  const worker = await startWorker(macbook, name);
  macbook.setScript((request) => {
    link.cut();
    return repairs(request);
  });
  expect(await asker.calibrate('run', '--on', name, '--wait', '5s')).toMatchObject({
    exitCode: 3,
    stdout: expect.stringContaining(`${name}: UNVERIFIED`),
    stderr: expect.stringContaining('in mid-run'),
  });
  link.mend();
  await until(() => worker.log().includes(': paused'));
  expect(macbook.sessions()).toEqual(['high']);
});

test('a worker whose code is replaced finishes its trial, restarts and goes on', async () => {
  const machine = await createMachine({ client: LIGHT_CLIENT });
  const installed = join(machine.root, 'installed');
  for (const name of ['bin', 'dist', 'package.json'])
    cpSync(join(PACKAGE_DIR, name), join(installed, name), { recursive: true });
  for (const name of ['node_modules', 'fixtures'])
    symlinkSync(join(PACKAGE_DIR, name), join(installed, name));
  machine.setScript(async (request) => {
    if (machine.api.requests.length > 1) return repairs(request);
    writeFiles(installed, { 'dist/sources.sha256': 'another build' });
    return sleep(1500, repairs(request));
  });
  const command = [join(installed, 'bin/calibrate.js'), 'worker', '--machine', uniqueName('imac')];
  const worker = execa(process.execPath, command, {
    cwd: machine.projectDir,
    env: machine.env,
    extendEnv: false,
    reject: false,
  });
  onTestFinished(() => void worker.kill('SIGKILL'));
  await until(async () => (await machine.calibrate('run', '--detach')).exitCode === 0);

  expect((await until(() => machine.runs()[0]?.status().summary)).decision).toBe('USE_MEDIUM');
  expect(machine.sessions()).toEqual(['high', 'medium']);
  worker.kill('SIGKILL');
  expect((await worker).stderr).toMatch(/has been upgraded[^]*Working as/);
  await until(async () => (await machine.processes()).length === 0);
});

test('a run whose open workflow other code began goes on from its folder', async () => {
  const machine = await createMachine({ client: LIGHT_CLIENT, script: atMedium(silence) });
  const killed = machine.start(['run']);
  await until(() => machine.sessions().length === 2);
  killed.kill('SIGKILL');
  await killed;

  const { connection, workflow, workflowService } = await temporalClient();
  const record = machine.runs()[0]!.record();
  const taskQueue = runQueue(record.run_id);
  await workflow.start('calibrate', {
    workflowId: workflowIdOf(record),
    workflowIdConflictPolicy: 'TERMINATE_EXISTING',
    taskQueue,
    args: [requestOf(record)],
  });
  const { taskToken } = await connection.withDeadline(Date.now() + 60_000, () =>
    workflowService.pollWorkflowTaskQueue({ namespace: 'default', taskQueue: { name: taskQueue } }),
  );
  const timer = {
    commandType: 3,
    startTimerCommandAttributes: { timerId: '1', startToFireTimeout: msToTs(1) },
  };
  await workflowService.respondWorkflowTaskCompleted({ namespace: 'default', taskToken, commands: [timer] });

  machine.setScript(repairs);
  expect((await machine.calibrate('run')).stdout).toContain('DECISION: USE_MEDIUM');
  expect(machine.sessions()).toEqual(['high', 'medium', 'medium']);
});
