import { readFileSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, onTestFinished, test } from 'vitest';
import { writeFiles } from '../support/folders.ts';
import { REAL_IN_TRIALS } from '../support/light-client.ts';
import { createMachine, until, type MachineOptions } from '../support/machine.ts';
import { SERVICE_MANAGERS } from '../support/services.ts';
import { SETTINGS_FILE } from '../support/user.ts';

async function createManagedMachine(options: MachineOptions) {
  const machine = await createMachine(options);
  writeFiles(machine.bin, SERVICE_MANAGERS);
  onTestFinished(async () => {
    await machine.calibrate('service', 'uninstall');
  });
  return machine;
}

test('the service serves from a bare environment, and clean --all takes it and its watch away', async () => {
  const machine = await createManagedMachine({
    client: REAL_IN_TRIALS,
    embedded: true,
    projectName: "R&D's 100% $project",
    env: { HTTPS_PROXY: 'http://me:hunter2@127.0.0.1:1' },
  });
  const { stdout, stderr, exitCode } = await machine.calibrate('service', 'install', '--machine', 'iMac');
  expect(exitCode, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/^ok {4}Login \(client .*\nok {4}Project .*\$project\nWorking as imac/m);

  const files = globSync(['**/*.{env,service,plist,log}', '**/worker.json'], {
    cwd: machine.home,
    dot: true,
    absolute: true,
  });
  const secretive = files.filter((file) => readFileSync(file, 'utf8').includes('hunter2'));
  expect(secretive.map((file) => statSync(file).mode & 0o777)).toEqual([0o600]);

  await machine.calibrate('watch', '--yes');
  await until(
    () =>
      machine
        .runs()
        .find((run) => !run.record().rehearsal)
        ?.state() === 'finished',
  );
  expect(machine.sessions()).toEqual(['high', 'medium']);

  await until(() => machine.runs().every((run) => !run.isUnfinished()));
  const { removed } = JSON.parse((await machine.calibrate('clean', '--all', '--json')).stdout);
  expect(removed.slice(0, 2)).toMatchObject([
    { kind: 'schedule', name: expect.stringMatching(/^watch:imac:/) },
    { kind: 'service' },
  ]);
  expect(await machine.processes()).toEqual([]);
  expect((await machine.calibrate('service', 'status')).stderr).toContain('No service is installed');
});

test('a login that only the shell has, and a server that cannot be had, are each named', async () => {
  const env = { CLAUDE_CODE_OAUTH_TOKEN: 'made-up' };
  const machine = await createManagedMachine({ env });
  rmSync(join(machine.home, '.claude', '.credentials.json'));
  const signedOut = await machine.calibrate('service', 'install', '--machine', 'signed-out');
  expect(signedOut.exitCode).toBe(1);
  expect(signedOut.stdout).toMatch(/ok {4}Server\nFAIL {2}Login.*setup-token/s);

  // The stand-in fails as ssh would. A TLS file that is missing then stops the worker before it dials anything.
  writeFiles(machine.bin, { ssh: '#!/bin/sh\necho "Permission denied (publickey)." >&2; exit 255\n' });
  const noTunnel = await machine.start(['service', 'install', '--via', 'me@imac'], {
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'gone.pem',
  });
  expect(noTunnel.exitCode).toBe(1);
  expect(noTunnel.stdout).toMatch(/FAIL {2}Tunnel\n.*Permission denied.*FAIL {2}Worker\n.*gone\.pem/s);
  // This stand-in runs the last argument as the other machine's shell would.
  const [key, other] = ['ab'.repeat(32), join(machine.root, 'other')];
  writeFiles(other, { 'Library/Preferences/effort-calibrator/key': `${key}\n` });
  writeFiles(machine.bin, {
    ssh: `#!/bin/sh\nfor last; do :; done\n[ "$1" = -N ] || HOME=${other} exec sh -c "$last"\nexit 255\n`,
  });
  const joined = await machine.start(['service', 'install', '--via', 'me@imac'], {
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'gone.pem',
    CALIBRATE_KEY: '',
  });
  expect(joined.stdout).toContain('ok    Key');
  expect(machine.read(`../home/${dirname(SETTINGS_FILE)}/key`)).toBe(`${key}\n`);
  expect(JSON.parse((await machine.calibrate('service', 'uninstall', '--json')).stdout).removed).toEqual([
    'worker',
    'tunnel',
  ]);
});
