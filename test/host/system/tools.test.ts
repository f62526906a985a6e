import { afterEach, expect, it, vi } from 'vitest';
import { ensureCached, installRemedy } from '../../../host/system/tools.ts';
import { makeFolder } from '../../support/folders.ts';

afterEach(() => vi.unstubAllEnvs());

it("gives a failed installer's own words", async () => {
  vi.stubEnv('PATH', makeFolder({ micromamba: '#!/bin/sh\necho "certificate has expired" >&2; exit 1' }));
  await expect(ensureCached('temporal')).rejects.toThrow('certificate has expired');
  vi.stubEnv('PATH', makeFolder());
  await expect(ensureCached('temporal', () => Promise.reject(new Error('HTTP 403')))).rejects.toThrow(
    'HTTP 403',
  );
});

it('tells only a Mac to use brew', () => {
  expect(installRemedy('temporal', 'darwin')).toContain('brew');
  expect(installRemedy('temporal', 'linux')).not.toContain('brew');
});
