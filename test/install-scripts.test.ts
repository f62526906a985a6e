import { expect, it } from 'vitest';
import lock from '../package-lock.json' with { type: 'json' };
import manifest from '../package.json' with { type: 'json' };

it('allows the install script of every dependency that has one', () => {
  const scripted = Object.entries(lock.packages)
    .filter(([path, entry]) => path !== '' && 'hasInstallScript' in entry)
    .map(([path]) => path.split('node_modules/').at(-1));
  expect(Object.keys(manifest.allowScripts)).toEqual(expect.arrayContaining(scripted));
});
