import { rmSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/folders.ts';
import { LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine } from '../support/machine.ts';
import { CURRENT_CLIENT, DATA_FOLDER } from '../support/user.ts';

test("doctor's JSON names the versions, and nothing of the user", async () => {
  const machine = await createMachine();
  const { username } = userInfo();
  const secrets = [machine.home, machine.projectDir, 'zoe@example.com', 'sk-ant-made-up', 'made-up-too'];
  rmSync(join(machine.projectDir, 'access-attestation.json'));
  writeFiles(machine.bin, {
    claude: `#!/bin/sh
case "$*" in *--version* | *auth*) exec ${CURRENT_CLIENT} "$@" ;; esac
echo "error: unknown option for ${username}: ${secrets.join(' ')}" >&2; exit 1`,
  });
  const { stdout, exitCode } = await machine.calibrateWith({ SOME_TOKEN: 'made-up-too' }, 'doctor', '--json');
  expect(exitCode).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    ok: false,
    version: expect.stringMatching(/^\d+\./),
    node_version: process.versions.node,
    platform: expect.stringContaining(process.platform),
  });
  expect(stdout).toContain('unknown option for (user): ~ (project)');
  for (const secret of secrets) expect(stdout).not.toContain(secret);
});

test('status shows a notice that may have been missed, once', async () => {
  const machine = await createMachine({ embedded: true, client: LIGHT_CLIENT });
  const notice = { at: '2026-01-02T03:04:05.000Z', kind: 'parked', title: 'Parked', message: 'Sign in.' };
  const line = JSON.stringify({ format: 1, ...notice, desktop: 'unconfirmed', command: 'none' });
  writeFiles(machine.home, { [`${DATA_FOLDER}/notifications.jsonl`]: `${line}\n{"cut` });
  const unread = async () => JSON.parse((await machine.calibrate('status', '--json')).stdout).unread_notices;
  expect(await unread()).toEqual([notice]);
  expect((await machine.calibrate('status')).stdout).toContain('Parked\n  Sign in.');
  expect(await unread()).toEqual([]);
});
