// Runs before each test file, so that no test sees the caller's environment or home.
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { inject } from 'vitest';

for (const name of Object.keys(process.env)) if (!name.startsWith('VITEST')) delete process.env[name];
Object.assign(process.env, inject('machineEnv'), {
  HOME: mkdtempSync(join(inject('root'), 'home-')),
  TMPDIR: mkdtempSync(join(inject('root'), 'tmp-')),
});

fc.configureGlobal({ seed: 20_261_225 });
