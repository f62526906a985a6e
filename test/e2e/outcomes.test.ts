import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inOrder, type Reply, type Script } from '../../agents/claude/rehearsal/scripted-api.ts';
import { writeFiles } from '../support/folders.ts';
import { LIGHT_CLIENT, PREVIOUS_LIGHT_CLIENT, REAL_IN_TRIALS } from '../support/light-client.ts';
import { createMachine, until } from '../support/machine.ts';
import { atMedium, bash, planHeaders, repairs } from '../support/scripts.ts';

const experiment = (limits: string) =>
  `baseline: { name: high, effort: high }\ncandidates: [{ name: medium, effort: medium }]\ntasks: [invoice]\nlimits: { ${limits} }\n`;
const inSeconds = (seconds: number) => Math.ceil(Date.now() / 1000) + seconds;

const withHeaders =
  (state: Parameters<typeof planHeaders>[0]): Script =>
  async (request) => ({ ...(await repairs(request)), headers: planHeaders(state) });

test('three voids stop the run with no finding; it refuses an edit, and resumes without paying for high again', async () => {
  const overloaded: Reply = { error: { status: 529, type: 'overloaded_error', message: 'Overloaded' } };
  const machine = await createMachine({
    client: REAL_IN_TRIALS,
    script: atMedium(() => overloaded),
    files: { 'experiments/quick.yaml': experiment('') },
  });
  const stopped = await machine.calibrate('run');
  expect(stopped).toMatchObject({
    exitCode: 3,
    stdout: expect.stringContaining('DECISION: KEEP_HIGH'),
    stderr: expect.stringContaining('no finding about medium'),
  });

  writeFiles(machine.projectDir, { 'experiments/quick.yaml': experiment('max_turns: 9') });
  expect(await machine.calibrate('run')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('calibrate cancel'),
  });
  writeFiles(machine.projectDir, { 'experiments/quick.yaml': experiment('') });
  machine.setScript(repairs);
  machine.installClient(LIGHT_CLIENT);
  expect((await machine.calibrate('run')).stdout).toContain('DECISION: USE_MEDIUM');
  expect(machine.sessions()).toEqual(['high', 'medium', 'medium', 'medium', 'medium']);
  expect(
    machine
      .runs()[0]
      ?.results()
      ?.trials[1]?.set_aside.map(({ outcome }) => outcome),
  ).toEqual(['void', 'void', 'void']);
  expect(existsSync(machine.runs()[0]!.path('raw', 'lower_medium.attempt-3.stream.jsonl'))).toBe(true);
});

test('a plan limit is waited out before either arm goes on', async () => {
  let resetsAt = 0;
  let tooEarly = 0;
  const machine = await createMachine({
    client: REAL_IN_TRIALS,
    script(request) {
      if (Date.now() < resetsAt * 1000) tooEarly++;
      if (resetsAt > 0) return repairs(request);
      resetsAt = inSeconds(4);
      const headers = planHeaders({
        status: 'rejected',
        reset: resetsAt,
        'representative-claim': 'five_hour',
      });
      return { error: { status: 429, type: 'rate_limit_error', message: 'Limit' }, headers };
    },
  });
  expect(await machine.calibrate('run')).toMatchObject({
    stdout: expect.stringContaining('DECISION: USE_MEDIUM'),
    stderr: expect.stringContaining('waiting until'),
  });
  expect({ sessions: machine.sessions(), tooEarly }).toEqual({
    sessions: ['high', 'high', 'medium'],
    tooEarly: 0,
  });
});

test('no trial starts inside the reserve, until the user lowers it', async () => {
  const machine = await createMachine({
    client: REAL_IN_TRIALS,
    script: withHeaders({ status: 'allowed', '5h-utilization': 0.85, '5h-reset': inSeconds(3600) }),
  });
  const waiting = machine.calibrate('run');
  let progress = '';
  waiting.stderr.on('data', (chunk: Buffer) => (progress += chunk.toString()));
  await until(() => progress.includes('85% used, past the reserve of 80%'));
  waiting.kill('SIGINT');
  expect(await waiting).toMatchObject({ exitCode: 130 });
  expect(machine.sessions()).toEqual(['high']);
  machine.installClient(LIGHT_CLIENT);
  expect((await machine.calibrate('run', '--reserve', '90')).stdout).toContain('DECISION: USE_MEDIUM');
  expect(machine.sessions()).toEqual(['high', 'medium']);
});

test('paid overage stops the client at once, and the next run spends nothing', async () => {
  const headers = planHeaders({ status: 'rejected', reset: inSeconds(3600), 'overage-status': 'allowed' });
  const machine = await createMachine({
    client: REAL_IN_TRIALS,
    script: () => ({ tools: [bash('sleep 100')], headers }),
  });
  expect(await machine.calibrate('run')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('paid credit may have been used'),
  });
  expect(await machine.calibrate('run')).toMatchObject({ exitCode: 1 });
  expect(machine.api.requests).toHaveLength(1);
  expect(await machine.processes()).toEqual([]);
});

test('credits that turn out to be on keep the trial and park, until the user goes on knowingly', async () => {
  const machine = await createMachine({
    client: REAL_IN_TRIALS,
    script: withHeaders({ status: 'allowed', 'overage-status': 'allowed' }),
  });
  expect(await machine.calibrate('run')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('--credits-enabled'),
  });
  expect(machine.sessions()).toEqual(['high']);
  expect((await machine.calibrate('run', '--credits-enabled')).stdout).toContain('DECISION: USE_MEDIUM');
  expect(machine.sessions()).toEqual(['high', 'medium']);
  expect(machine.read('results/report.md')).toContain('Run with --credits-enabled');
});

test('an arm that is still working at the time limit fails, and is not retried', async () => {
  const machine = await createMachine({
    client: REAL_IN_TRIALS,
    script: inOrder([{ tools: [bash('python3 -c "import time; time.sleep(100)"')] }]),
    files: { 'experiments/quick.yaml': experiment('timeout_seconds: 5') },
  });
  const { stdout, exitCode } = await machine.calibrate('run', '--json');
  expect({ ...JSON.parse(stdout), exitCode }).toMatchObject({
    decision: 'KEEP_HIGH',
    exitCode: 0,
    reasons: [expect.stringContaining('time limit'), expect.stringContaining('time limit')],
  });
  expect(machine.sessions()).toEqual(['high', 'medium']);
  expect(await machine.processes()).toEqual([]);
});

test('a client that is replaced between the arms parks the run', async () => {
  const machine = await createMachine({ client: LIGHT_CLIENT });
  machine.setScript((request) => {
    if (request.index === 1) machine.installClient(PREVIOUS_LIGHT_CLIENT);
    return repairs(request);
  });
  expect(await machine.calibrate('run')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('versions are never mixed'),
  });
  expect(machine.sessions()).toEqual(['high']);
});

test('an attestation that changes in mid-run keeps the baseline, and is named', async () => {
  const machine = await createMachine({ client: LIGHT_CLIENT });
  machine.setScript((request) => {
    appendFileSync(join(machine.projectDir, 'access-attestation.json'), ' ');
    return repairs(request);
  });
  const { stdout, exitCode } = await machine.calibrate('run', '--json');
  expect({ ...JSON.parse(stdout), exitCode }).toMatchObject({
    decision: 'KEEP_HIGH',
    valid: false,
    exitCode: 3,
    reasons: [expect.stringContaining('access-attestation.json changed')],
  });
  expect(machine.sessions()).toEqual(['high']);
});
