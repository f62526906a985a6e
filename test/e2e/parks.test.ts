import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/folders.ts';
import { LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine } from '../support/machine.ts';
import { studyOfPairs } from '../support/scripts.ts';
import { attestation, CURRENT_CLIENT, type User } from '../support/user.ts';

async function expectPark(machine: User, words: string[], env: Record<string, string> = {}): Promise<string> {
  const { stdout, stderr, exitCode } = await machine.calibrateWith(env, 'run');
  expect(exitCode, stderr).toBe(1);
  const parked = machine.read('results/PARKED.md');
  for (const word of [...words, 'No model call was started.']) expect(parked).toContain(word);
  expect(stdout).not.toContain('DECISION');
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(machine.api.requests).toEqual([]);
  return parked + stderr;
}

test('every metered variable and every fault of the attestation is named at once, without values', async () => {
  const faults = {
    plan_tier: 'Pro',
    fable_access: 'credits',
    usage_credits_enabled_for_project: true,
    subscription_login_confirmed: false,
    checked_at: '2020-01-01',
  };
  const machine = await createMachine({
    client: LIGHT_CLIENT,
    files: { 'access-attestation.json': attestation(faults) },
  });
  const keys =
    'ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_AWS_API_KEY ANTHROPIC_FOUNDRY_API_KEY ANTHROPIC_FOUNDRY_AUTH_TOKEN AWS_BEARER_TOKEN_BEDROCK ANTHROPIC_BASE_URL ANTHROPIC_PROFILE CLAUDE_CODE_EFFORT_LEVEL';
  const env = Object.fromEntries([
    ...keys.split(' ').map((name) => [name, 'secret-value']),
    ...['ANTHROPIC_AWS', 'BEDROCK', 'FOUNDRY', 'MANTLE', 'VERTEX'].map((name) => [
      `CLAUDE_CODE_USE_${name}`,
      ' On ',
    ]),
  ]);
  expect(await expectPark(machine, [...Object.keys(env), ...Object.keys(faults)], env)).not.toContain(
    'secret-value',
  );
});

test("routes in the client's own files park the run, and mending them lets it go on", async () => {
  const machine = await createMachine();
  writeFiles(machine.home, {
    '.claude.json': JSON.stringify({
      env: { CLAUDE_CODE_EFFORT_LEVEL: 'low', ANTHROPIC_API_KEY: 'made-up' },
    }),
  });
  await expectPark(machine, [
    'ANTHROPIC_API_KEY is set in',
    'asks for high effort, but the client would send low',
    'would not use a subscription login',
  ]);

  rmSync(join(machine.home, '.claude.json'));
  machine.installClient(LIGHT_CLIENT);
  writeFiles(machine.projectDir, {
    'preregistered_failures.md': 'From `subtotal_cents < 0` to `subtotal_cents < -1000`.\n',
  });
  await expectPark(machine, ['does not name each break']);

  rmSync(join(machine.projectDir, 'preregistered_failures.md'));
  expect((await machine.calibrate('run')).stdout).toContain('DECISION: USE_MEDIUM');
  expect(existsSync(join(machine.projectDir, 'results', 'PARKED.md'))).toBe(false);

  // The verdict must not stand in for a later run that parks.
  await machine.calibrateWith({ ANTHROPIC_API_KEY: 'made-up' }, 'run');
  expect(await machine.calibrate('decide')).toMatchObject({ stdout: 'KEEP_HIGH', exitCode: 1 });
  expect(await machine.calibrate('report')).toMatchObject({ stdout: '', exitCode: 1 });
  expect((await machine.calibrate('history')).stdout).toMatch(/parked .*\n.*finished +USE_MEDIUM/);
});

test('no attestation, no login, an old Python and a broken sandbox park the run', async () => {
  const machine = await createMachine({ cold: true });
  rmSync(join(machine.projectDir, 'access-attestation.json'));
  rmSync(join(machine.home, '.claude', '.credentials.json'));
  writeFiles(
    machine.bin,
    Object.fromEntries(['python3', 'python', 'bwrap'].map((name) => [name, '#!/bin/sh\nexit 1\n'])),
  );
  const sandbox = process.platform === 'linux' ? ['sandbox does not work'] : [];
  const path = `${machine.bin}:${machine.env['PATH']}`;
  await expectPark(machine, ['calibrate attest', 'not signed in', 'setup-token', 'Python', ...sandbox], {
    PATH: path,
    BENCHMARK_PYTHON: join(machine.bin, 'python3'),
  });
});

test('a client that is missing, broken or rejects its flags parks the run', async () => {
  const machine = await createMachine();
  const picky = `#!/bin/sh\ncase "$*" in *--version* | *auth*) exec ${CURRENT_CLIENT} "$@" ;; esac\necho "error: unknown option '--effort'" >&2; exit 1\n`;
  writeFiles(machine.bin, { claude: picky });
  await expectPark(machine, ['rejected its flags']);
  writeFiles(machine.bin, { claude: '#!/bin/sh\nexit 1\n' });
  await expectPark(machine, ['--version']);
  rmSync(join(machine.bin, 'claude'));
  await expectPark(machine, ['not on PATH']);
  expect(await machine.calibrate('doctor')).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/FAIL +Client[^]*ok +Attestation/),
  });
});

test('a study parks if the client would guess the price of one of its models', async () => {
  const study = studyOfPairs(1).replace('effort: medium', 'model: claude-unheard-of-9');
  const machine = await createMachine({ client: LIGHT_CLIENT, files: { 'experiments/quick.yaml': study } });
  const said = await expectPark(machine, ['does not know the price of claude-unheard-of-9']);
  expect(said).not.toContain('price of claude-fable');
});

test('an unknown experiment or a path is wrong usage, and leaves nothing behind', async () => {
  const machine = await createMachine({ files: { 'experiments/big.yaml': '#'.repeat(2_000_000) } });
  for (const name of ['nope', machine.projectDir]) {
    expect(await machine.calibrate('run', name)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringMatching(/experiments here are: .*quick/),
    });
  }
  expect(await machine.calibrate('run', 'big')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('limit of 1 MB'),
  });
  expect(await machine.calibrate('run', '--nope')).toMatchObject({ exitCode: 2 });
  expect(existsSync(join(machine.projectDir, 'results'))).toBe(false);
});

test('attest writes by flags what doctor then accepts', async () => {
  const machine = await createMachine();
  rmSync(join(machine.projectDir, 'access-attestation.json'));
  const confirmations = ['--included', '--credits-off', '--subscription-login'];
  expect(await machine.calibrate('attest')).toMatchObject({ exitCode: 2 });
  expect(await machine.calibrate('attest', '--plan', 'Pro', ...confirmations)).toMatchObject({ exitCode: 2 });
  expect(await machine.calibrate('attest', '--plan', 'max 5x', ...confirmations)).toMatchObject({
    exitCode: 0,
  });
  expect(JSON.parse((await machine.calibrate('doctor', '--json')).stdout)).toMatchObject({ ok: true });
  expect(machine.api.requests).toEqual([]);
});
