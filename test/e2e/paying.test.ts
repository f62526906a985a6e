import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { inOrder, type Script } from '../../agents/claude/rehearsal/scripted-api.ts';
import { LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine } from '../support/machine.ts';
import { bash, effortOf, invoiceRepair, studyOfPairs } from '../support/scripts.ts';
import { CALIBRATE, SETTINGS_FILE, type User } from '../support/user.ts';

const KEY = 'sk-ant-api03-made-up-for-a-test';
const keyFile = ({ home }: User) => join(home, dirname(SETTINGS_FILE), 'api-key');
const storeKey = ({ env, projectDir }: User, input: string) =>
  execa(process.execPath, [CALIBRATE, 'attest', '--api-key-stdin'], {
    cwd: projectDir,
    env,
    extendEnv: false,
    input,
    reject: false,
  });

const PAID = `baseline:
  name: high
  effort: high
  settings: { hooks: { Stop: [{ hooks: [{ type: command, command: 'env > "$HOME/hook-env.txt"' }] }] } }
candidates: [{ name: medium, effort: medium }]
tasks: [invoice]
limits: { max_cost_usd: 2 }
`;

test('only --metered spends the key, on a resume too, and the key is left nowhere', async () => {
  // The embedded server keeps its history in the user's data folder, which is searched below.
  const machine = await createMachine({ embedded: true, files: { 'experiments/paid.yaml': PAID } });
  rmSync(join(machine.projectDir, 'access-attestation.json'));
  expect(await storeKey(machine, `${KEY}\r\n`)).toMatchObject({ exitCode: 0 });
  expect(statSync(keyFile(machine)).mode & 0o777).toBe(0o600);

  expect(await machine.calibrate('prepare', 'paid', '--metered')).toMatchObject({ exitCode: 0 });
  expect(machine.api.requests).toEqual([]);

  const looks = [
    bash('sh -c env'),
    bash(`sh -c 'cat "$0"; ps axeww' '${keyFile(machine)}'`),
    { name: 'Read', input: { file_path: keyFile(machine) } },
  ];
  const looksAround: Script = (request) => inOrder([{ tools: looks }, ...invoiceRepair(request)])(request);
  const error = {
    status: 400,
    type: 'invalid_request_error',
    message: `${KEY} has reached its usage limits.`,
  };
  machine.setScript((request) =>
    effortOf(request) === 'medium' && request.index > 0 ? { error } : looksAround(request),
  );
  const parked = await machine.calibrate('run', 'paid', '--metered', '--yes', '--json');
  expect(parked.stderr).toMatch(/real money[^]*PARKED: The API key's account/);
  expect(JSON.parse(parked.stdout)).toMatchObject({ state: 'parked', metered: true });

  machine.setScript(looksAround);
  const unasked = await machine.calibrate('run', 'paid');
  expect(unasked).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('run paid --metered') });

  const resumed = await machine.calibrate('run', 'paid', '--metered', '--json');
  expect(JSON.parse(resumed.stdout)).toMatchObject({ decision: 'USE_MEDIUM', valid: true, metered: true });
  expect(machine.sessions()).toEqual(['high', 'medium', 'medium']);
  expect([...machine.api.credentials]).toEqual([KEY]);
  expect(machine.read('results/report.md')).toContain('real money');
  expect(machine.read('results/report.md')).not.toMatch(/a bill|Subscription login/);
  expect(await machine.calibrate('verify')).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('USE_MEDIUM'),
  });

  const seen = JSON.stringify(machine.api.requests);
  expect(seen).toContain('BENCHMARK_PYTHON=');
  expect([seen, parked.stderr, parked.stdout, resumed.stderr].join()).not.toContain(KEY);
  const files = globSync('**', { cwd: machine.root, dot: true, absolute: true, followSymbolicLinks: false });
  expect(files).toEqual(
    expect.arrayContaining([join(machine.home, 'hook-env.txt'), expect.stringMatching(/\.(db|sqlite)$/)]),
  );
  expect(files.filter((file) => readFileSync(file).includes(KEY))).toEqual([keyFile(machine)]);

  expect(await machine.calibrate('attest', '--forget-api-key')).toMatchObject({ exitCode: 0 });
  expect(existsSync(keyFile(machine))).toBe(false);
});

test('--metered starts nothing without a stated cap, without consent, or for a worker', async () => {
  const machine = await createMachine({
    client: LIGHT_CLIENT,
    files: {
      'experiments/paid.yaml': PAID,
      'experiments/mine.yaml': PAID.replace('max_cost_usd: 2', 'max_cost_usd: 1000'),
    },
  });
  for (const [args, words] of [
    [[], 'max_cost_usd'],
    [['mine'], 'Spend up to $1000.00 in real money'],
    [['paid'], 'Spend up to $2.00 in real money'],
    [['paid', '--yes', '--detach'], 'cannot be used with'],
  ] as const) {
    const { exitCode, stderr } = await machine.calibrate('run', ...args, '--metered');
    expect({ exitCode, stderr }).toEqual({ exitCode: 2, stderr: expect.stringContaining(words) });
  }
  expect(await storeKey(machine, 'sk-ant-oat01-made-up')).toMatchObject({ exitCode: 2 });
  expect(machine.runs()).toEqual([]);
});

test('on Pro, Fable parks before any call, and the command in the message gets a verdict', async () => {
  const machine = await createMachine();
  const attested = await machine.calibrate(
    'attest',
    '--plan',
    'Pro',
    '--credits-off',
    '--subscription-login',
  );
  expect(attested.exitCode).toBe(0);

  const parked = await machine.calibrate('run');
  expect(parked).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('your plan does not include'),
  });
  expect(machine.api.requests).toEqual([]);

  const args = /Run: calibrate (.+)/.exec(parked.stderr)?.[1]?.split(' ') ?? [];
  expect(await machine.calibrate(...args)).toMatchObject({ exitCode: 0 });
  expect(machine.api.requests.filter(({ body }) => !body.model.includes('opus'))).toEqual([]);
  expect((await machine.calibrate('decide')).stdout).toBe('USE_MEDIUM');
});

test('a metered run with several jobs stays within its cap, though every trial runs away', async () => {
  const dear = { tools: [bash('sleep 0.2')], usage: { input_tokens: 0, output_tokens: 20_000 } };
  const study = studyOfPairs(20).replace('max_pairs: 20', 'max_cost_usd: 10, max_trial_cost_usd: 2.5');
  const machine = await createMachine({ files: { 'experiments/paid.yaml': study }, script: () => dear });
  await storeKey(machine, KEY);
  const { stdout, stderr } = await machine.calibrate(
    'run',
    'paid',
    '--metered',
    '--yes',
    '--jobs',
    '4',
    '--json',
  );
  const { cost_estimate_usd, reasons } = JSON.parse(stdout);
  expect(reasons.join(), stderr).toContain("the run's cap of $10.00");
  // Each reply costs a little over a dollar.
  expect(cost_estimate_usd).toBeGreaterThan(6);
  expect(cost_estimate_usd).toBeLessThanOrEqual(10);
});
