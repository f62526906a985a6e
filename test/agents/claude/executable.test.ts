import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterEach, expect, test, vi } from 'vitest';
import { executables } from '../../../agents/claude/executables.ts';
import { makeFolder } from '../../support/folders.ts';

const fake = (version: string, padding = 0) =>
  `#!/bin/sh\necho '${version} (Claude Code)'; exit\n${'#'.repeat(padding)}`;

afterEach(() => vi.unstubAllEnvs());

test("a real run uses the user's own client, not the one that npm puts first on PATH", async () => {
  const root = makeFolder({
    'checkout/node_modules/.bin/claude': fake('1.0.0'),
    'bin/claude': fake('2.0.0'),
  });
  vi.stubEnv('npm_config_local_prefix', join(root, 'checkout'));
  vi.stubEnv('PATH', `${root}/checkout/node_modules/.bin:${root}/bin`);
  expect((await executables.locate()).version).toBe('2.0.0');

  rmSync(join(root, 'bin', 'claude'));
  await expect(executables.locate()).rejects.toThrow('not on PATH');
  expect((await executables.locate({ rehearsal: true })).path).toContain('node_modules');
});

test("a run's copy of the client outlives the original", async () => {
  const root = makeFolder({ claude: fake('2.0.0', 21 * 1024 * 1024) });
  const pinned = await executables.pin(await executables.identify(join(root, 'claude')));
  rmSync(root, { recursive: true });
  expect((await execa(pinned.path, ['--version'])).stdout).toBe('2.0.0 (Claude Code)');
});
