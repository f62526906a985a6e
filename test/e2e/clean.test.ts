import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/folders.ts';
import { LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine, until } from '../support/machine.ts';
import { atMedium, repairs, silence } from '../support/scripts.ts';
import { CACHE_FOLDER, DATA_FOLDER, type User } from '../support/user.ts';

async function clean(machine: User, ...args: string[]) {
  const { stdout } = await machine.calibrate('clean', '--json', ...args);
  const { removed, kept } = JSON.parse(stdout) as Record<string, { kind: string }[]>;
  return { removed: removed?.map(({ kind }) => kind), kept: kept?.map(({ kind }) => kind) };
}

test('clean spares what a live or resumable run needs, and evidence until it is named', async () => {
  const machine = await createMachine({ client: LIGHT_CLIENT, script: atMedium(silence) });
  const clients = writeFiles(join(machine.home, DATA_FOLDER, 'clients'), {
    '1.0.0-a/claude': '',
    '1.0.1-b/claude': '',
  });
  writeFiles(join(machine.home, CACHE_FOLDER), { 'tools/rg/installed': '' });
  const command = machine.start(['run']);
  await until(() => machine.sessions().length === 2);
  const run = machine.runs()[0]!;
  const pinned = {
    ...JSON.parse(machine.read(`results/${run.id}/client.json`)),
    path: join(clients, '1.0.1-b/claude'),
  };
  writeFiles(run.path(), { 'client.json': JSON.stringify(pinned) });

  expect(await clean(machine)).toEqual({ removed: ['client'], kept: ['cache', 'client'] });
  expect(readdirSync(clients)).toEqual(['1.0.1-b']);

  command.kill('SIGKILL');
  await command;
  expect(await clean(machine, '--all')).toEqual({
    removed: ['cache'],
    kept: ['tools', 'client', 'workspace'],
  });
  expect((await machine.calibrate('clean', '--evidence', run.id)).stderr).toContain('is unfinished');

  await machine.calibrate('cancel');
  const everything = { removed: ['tools', 'client', 'workspace'], kept: [] };
  expect(await clean(machine, '--all', '--dry-run')).toEqual(everything);
  expect(await clean(machine, '--all')).toEqual(everything);
  expect(readdirSync(join(machine.env['TMPDIR']!, `work-${userInfo().uid}`))).toEqual([]);
  expect(existsSync(run.path('trials', 'default_high'))).toBe(true);

  machine.setScript(repairs);
  await machine.calibrate('run');
  const finished = machine.runs()[1]!;
  expect((await machine.calibrate('clean', '--evidence', finished.id, run.id.slice(0, -1))).exitCode).toBe(2);
  expect(machine.runs()).toHaveLength(2);
  await clean(machine, '--evidence', finished.id);
  expect(machine.runs().map(({ id }) => id)).toEqual([run.id]);
  expect(existsSync(join(machine.projectDir, 'results', 'results.json'))).toBe(false);
});

test('copies of old clients go by themselves, unless a project is out of reach', async () => {
  const machine = await createMachine({ client: LIGHT_CLIENT });
  const copies = Object.fromEntries([8, 9, 10, 11].map((patch) => [`1.0.${patch}-a/claude`, '']));
  const clients = writeFiles(join(machine.home, DATA_FOLDER, 'clients'), copies);
  const drive = join(machine.root, 'drive');
  const project = writeFiles(join(drive, 'project'), {
    'access-attestation.json': machine.read('access-attestation.json'),
  });
  await machine.calibrate('-C', project, 'prepare');
  expect(readdirSync(clients).sort()).toEqual(['1.0.10-a', '1.0.11-a', '1.0.9-a']);

  renameSync(drive, `${drive}-unplugged`);
  expect((await clean(machine)).kept).toEqual(['client', 'client', 'client']);
  renameSync(`${drive}-unplugged`, drive);
  rmSync(project, { recursive: true });
  expect((await clean(machine)).removed).toEqual(['client', 'client', 'client']);
});
