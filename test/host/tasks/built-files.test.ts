import { existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { buildOnce } from '../../../host/tasks/built-files.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';

it('a second run of one tree gets what the first built, as if built in its own place', async () => {
  const [first, second] = [makeFolder(), makeFolder()];
  await buildOnce('same', first, async () => {
    mkdirSync(join(first, 'empty'));
    writeFileSync(join(first, 'run'), `cd ${first}`, { mode: 0o755 });
  });
  expect(await buildOnce('same', second, async () => 'built again')).toBeUndefined();
  expect(readFileSync(join(second, 'run'), 'utf8')).toBe(`cd ${second}`);
  expect([statSync(join(second, 'run')).mode & 0o100, existsSync(join(second, 'empty'))]).toEqual([
    0o100,
    true,
  ]);
});

it("a build that put a folder in a link's place is run again, so nothing is written among the user's packages", async () => {
  const [first, second, packages] = [makeFolder(), makeFolder(), makeFolder()];
  for (const scratch of [first, second]) symlinkSync(packages, join(scratch, 'left-pad'));
  await buildOnce('link', first, async () => {
    rmSync(join(first, 'left-pad'));
    writeFiles(first, { 'left-pad/index.js': '' });
  });
  expect(await buildOnce('link', second, async () => 'built again')).toBe('built again');
  expect(existsSync(join(packages, 'index.js'))).toBe(false);
});
