import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reportOutput } from '../../../client/terminal/report-output.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';

test('--output replaces its own report, and any other file only with --force', () => {
  const folder = makeFolder({ 'notes.md': 'Mine' });
  const output = join(folder, 'notes.md');
  expect(() => reportOutput({ output })).toThrow('add --force');
  reportOutput({ output, force: true }).write('First');
  reportOutput({ output }).write('Second');
  expect(readFileSync(output, 'utf8')).toBe('Second');
  writeFiles(folder, { 'notes.md': 'Second, with my remarks' });
  expect(() => reportOutput({ output })).toThrow('add --force');
});
