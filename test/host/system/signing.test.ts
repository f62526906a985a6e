import { statSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { keyPath, requireSigned, sign, useOnce } from '../../../host/system/signing.ts';

const REQUEST = { project: 'shop', experiment: 'mine' };

test('a machine obeys only what was signed with its key, for it, and lately', () => {
  const signature = sign('run', REQUEST, ['imac'], 1000);
  expect(requireSigned('run', REQUEST, 'imac', signature)).toBe(signature);
  expect(statSync(keyPath()).mode & 0o777).toBe(0o600);

  expect(() => requireSigned('run', REQUEST, 'imac', undefined)).toThrow('is not signed');
  expect(() => requireSigned('watch', REQUEST, 'imac', signature)).toThrow('with its key');
  expect(() => requireSigned('run', { ...REQUEST, experiment: 'dear' }, 'imac', signature)).toThrow(
    'with its key',
  );
  expect(() => requireSigned('run', REQUEST, 'imac', { ...signature, expires_ms: null })).toThrow(
    'with its key',
  );
  expect(() => requireSigned('run', REQUEST, 'macbook', signature)).toThrow('another machine');
  expect(() => requireSigned('run', REQUEST, 'imac', sign('run', REQUEST, ['imac'], -3_600_000))).toThrow(
    'expired',
  );
});

test('CALIBRATE_KEY takes the place of the key, if it is one', () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const own = sign('run', REQUEST, ['imac'], 1000);
  vi.stubEnv('CALIBRATE_KEY', ` ${'Ab'.repeat(32)}\n`);
  expect(() => requireSigned('run', REQUEST, 'imac', own)).toThrow('with its key');
  vi.stubEnv('CALIBRATE_KEY', 'password');
  expect(() => sign('run', REQUEST, ['imac'], 1000)).toThrow('64 hex digits');
});

test('a request is obeyed once, though its own workflow may retry', () => {
  const signature = sign('run', REQUEST, ['imac'], 1000);
  useOnce(signature, 'first');
  useOnce(signature, 'first');
  expect(() => useOnce(signature, 'second')).toThrow('once already');
});
