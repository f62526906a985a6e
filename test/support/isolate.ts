// Runs before each test file, so that no test sees the caller's environment or home, or what an earlier file left.
import { existsSync, mkdirSync, mkdtempSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, inject, vi } from 'vitest';

const root = inject('root');

// `env-paths` reads the home folder once in each process, so it is emptied and keeps its path.
const home = join(root, `home-${process.pid}`);
if (existsSync(home)) renameSync(home, mkdtempSync(join(root, 'used-')));
mkdirSync(home);

for (const name of Object.keys(process.env)) if (!name.startsWith('VITEST')) delete process.env[name];
Object.assign(process.env, inject('machineEnv'), { HOME: home, TMPDIR: mkdtempSync(join(root, 'tmp-')) });
// Now, before a test moves to another home.
await import('env-paths');

fc.configureGlobal({ seed: 20_261_225 });

afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs();
});
