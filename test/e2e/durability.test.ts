import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { LIGHT_CLIENT, REAL_IN_TRIALS } from '../support/light-client.ts';
import { createLink } from '../support/link.ts';
import { createMachine, until } from '../support/machine.ts';
import { atMedium, bash, effortOf, repairs } from '../support/scripts.ts';
import { DATA_FOLDER, type User } from '../support/user.ts';

const serversOf = async (machine: User) =>
  (await machine.processes()).filter((line) => /^\s*\d+ \S*temporal server start-dev/.test(line));

test('kill -9 leaves no process, and the run resumes even on an empty database', async () => {
  const machine = await createMachine({
    client: REAL_IN_TRIALS,
    embedded: true,
    script: atMedium(() => ({ tools: [bash('python3 -c "import time; time.sleep(100)"')] })),
  });
  const killed = machine.start(['run']);
  await until(async () => (await machine.processes()).some((line) => line.includes('time.sleep(100)')));
  killed.kill('SIGKILL');
  await until(async () => (await machine.processes()).length === 0);

  rmSync(join(machine.home, DATA_FOLDER, 'server'), { recursive: true });
  machine.setScript(repairs);
  machine.installClient(LIGHT_CLIENT);
  expect((await machine.calibrate('run')).stdout).toContain('DECISION: USE_MEDIUM');
  expect(machine.sessions()).toEqual(['high', 'medium', 'medium']);
  expect(machine.runs()[0]?.results()?.trials[1]?.set_aside).toMatchObject([
    { outcome: 'void', reason: 'The worker crashed.' },
  ]);
});

test('two commands at once share one server and one run, through the death of that server', async () => {
  const squatter = createServer()
    .on('error', () => {})
    .listen(7233, '127.0.0.1');
  onTestFinished(() => void squatter.close());
  const machine = await createMachine({ client: LIGHT_CLIENT, embedded: true });
  let servers: string[] = [];
  machine.setScript(async (request) => {
    if (effortOf(request) === 'high' && request.index === 3) {
      servers = await serversOf(machine);
      process.kill(Number.parseInt(servers[0]!), 'SIGKILL');
    }
    return repairs(request);
  });
  const both = await Promise.all([machine.calibrate('run'), machine.calibrate('run')]);
  for (const { stdout, stderr } of both) expect(stdout, stderr).toContain('DECISION: USE_MEDIUM');
  expect(servers).toHaveLength(1);
  expect(machine.runs()).toHaveLength(1);
  expect(machine.sessions()).toEqual(['high', 'medium']);
  expect(await machine.processes()).toEqual([]);
});

test('a trial that ended but could not be recorded is taken from disk, not paid for again', async () => {
  const machine = await createMachine({ client: LIGHT_CLIENT });
  const obstacle = () => machine.runs()[0]!.path('diffs');
  machine.setScript((request) => {
    writeFileSync(obstacle(), '');
    return repairs(request);
  });
  expect(await machine.calibrate('run')).toMatchObject({ exitCode: 1 });
  rmSync(obstacle());
  machine.setScript(repairs);
  expect((await machine.calibrate('run')).stdout).toContain('DECISION: USE_MEDIUM');
  expect(machine.sessions()).toEqual(['high', 'medium']);
});

test('a machine that sleeps in mid-trial goes on with it, and pays once', async () => {
  const machine = await createMachine({ client: LIGHT_CLIENT });
  const command = machine.calibrate('run');
  machine.setScript(async (request) => {
    if (machine.api.requests.length === 1) {
      command.kill('SIGSTOP');
      await sleep(11_000);
      command.kill('SIGCONT');
    }
    return repairs(request);
  });
  const { stdout, stderr } = await command;
  expect(stdout, stderr).toContain('DECISION: USE_MEDIUM');
  expect(machine.sessions()).toEqual(['high', 'medium']);
});

test('with the server away, a trial ends on disk, Ctrl-C still works, and the result is used later', async () => {
  const link = await createLink();
  const machine = await createMachine({ client: LIGHT_CLIENT, env: { TEMPORAL_ADDRESS: link.address } });
  machine.setScript((request) => {
    link.cut();
    return repairs(request);
  });
  const stranded = machine.calibrate('run');
  await until(() => existsSync(machine.runs()[0]?.path('trials', 'default_high', 'attempt-1.json') ?? ''));
  stranded.kill('SIGINT');
  expect(await stranded).toMatchObject({ exitCode: 130 });
  expect(await machine.calibrate('run')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('does not answer'),
  });

  link.mend();
  machine.setScript(repairs);
  expect((await machine.calibrate('run')).stdout).toContain('DECISION: USE_MEDIUM');
  expect(machine.sessions()).toEqual(['high', 'medium']);
});
