import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../host/system/paths.ts';
import { makeFolder } from '../support/folders.ts';
import { createMachine } from '../support/machine.ts';

test('a rehearsal needs only the packed files and the dependencies, touches no login and decides nothing', async () => {
  const folder = makeFolder();
  const { stdout: listing } = await execa(
    'npm',
    ['pack', '--ignore-scripts', '--json', '--pack-destination', folder],
    { cwd: PACKAGE_DIR },
  );
  await execa('tar', ['-xzf', JSON.parse(listing)[0].filename], { cwd: folder });
  symlinkSync(join(PACKAGE_DIR, 'node_modules'), join(folder, 'node_modules'));

  const machine = await createMachine({
    files: { 'access-attestation.json': 'not even JSON' },
    env: { ANTHROPIC_API_KEY: 'the-real-key' },
  });
  const { stdout } = await execa(join(folder, 'package', 'bin', 'calibrate.js'), ['run', '--rehearse'], {
    cwd: machine.projectDir,
    env: machine.env,
    extendEnv: false,
  });
  expect(stdout).toContain('DECISION: USE_MEDIUM (REHEARSAL)');
  expect(machine.api.requests).toEqual([]);
  expect(existsSync(join(machine.projectDir, 'results', 'results.json'))).toBe(false);
  expect((await machine.calibrate('history')).stdout).toContain('USE_MEDIUM (REHEARSAL)');
  expect(await machine.calibrate('decide', machine.runs()[0]!.path('results.json'))).toMatchObject({
    exitCode: 2,
    stdout: '',
  });
});
