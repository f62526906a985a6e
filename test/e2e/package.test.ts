import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../host/system/paths.ts';
import { makeFolder } from '../support/folders.ts';
import { createMachine } from '../support/machine.ts';

test('the packed files are all that a rehearsal needs, beside the dependencies', async () => {
  const folder = makeFolder();
  const { stdout: listing } = await execa(
    'npm',
    ['pack', '--ignore-scripts', '--json', '--pack-destination', folder],
    { cwd: PACKAGE_DIR },
  );
  await execa('tar', ['-xzf', JSON.parse(listing)[0].filename], { cwd: folder });
  symlinkSync(join(PACKAGE_DIR, 'node_modules'), join(folder, 'node_modules'));

  const { projectDir: cwd, env } = await createMachine();
  const { stdout } = await execa(join(folder, 'package', 'bin', 'calibrate.js'), ['run', '--rehearse'], {
    cwd,
    env,
    extendEnv: false,
  });
  expect(stdout).toContain('DECISION: USE_MEDIUM (REHEARSAL)');
});
