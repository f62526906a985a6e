import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sha256 } from '../../../core/hash.ts';
import {
  listRunIds,
  openResultsDir,
  removeMirrored,
  resultsDir,
  runFolder,
  writeMirrored,
} from '../../../host/system/results.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { git } from '../../support/repositories.ts';

const USERS_OWN = {
  'results/.gitignore': '*.tmp\n',
  'results/prepared/table.csv': 'a,b\n',
  'results/raw/run.json': '{ "run_id": "raw" }',
  'results/report.md': '# Mine\n',
  'results/results.json': '{}',
};

const record = (id: string) => JSON.stringify({ run_id: id, created_at: '2026-12-01T00:00:00.000Z' });

test('results/ is ours if we made it, whatever the user puts there later', () => {
  const project = makeFolder({});
  expect(openResultsDir(project)).toBe(join(project, 'results'));
  writeFiles(project, { 'results/notes.txt': 'Mine' });
  expect(resultsDir(project)).toBe(join(project, 'results'));
  expect(statSync(join(project, 'results')).mode & 0o777).toBe(0o700);
});

test.each<Record<string, string>>([USERS_OWN, { 'results/.gitignore': '*\n' }, { results: 'A file' }])(
  "the user's own results are left alone, and ours are found apart ever after",
  (files) => {
    const project = makeFolder(files);
    const apart = join(project, '.calibrate/results');
    expect(openResultsDir(project)).toBe(apart);
    for (const [file, text] of Object.entries(files))
      expect(readFileSync(join(project, file), 'utf8')).toBe(text);
    expect(listRunIds(project)).not.toContain('raw');
    rmSync(join(project, 'results'), { recursive: true });
    expect(resultsDir(project)).toBe(apart);
  },
);

test("a run that an earlier release left among the user's results is found, and git no longer stages it", () => {
  const project = makeFolder({
    'results/.gitignore': '*.tmp\n',
    'results/quick-1/run.json': record('quick-1'),
    'results/report.md': 'Ours',
    'results/.mirrored/report.md': sha256('Ours'),
  });
  openResultsDir(project);
  expect(listRunIds(project)).toContain('quick-1');
  expect(runFolder(project, 'quick-1')).toBe(join(project, 'results/quick-1'));
  git(project, 'init', '--quiet');
  git(project, 'add', '-A');
  expect(git(project, 'ls-files').trim()).toBe('results/.gitignore');
});

test('a file at the top is replaced only while it is the one that we wrote', () => {
  const folder = openResultsDir(makeFolder({}));
  const read = () => readFileSync(join(folder, 'report.md'), 'utf8');
  writeMirrored(folder, 'report.md', Buffer.from('First'));
  writeMirrored(folder, 'report.md', Buffer.from('Second'));
  expect(read()).toBe('Second');
  writeFiles(folder, { 'report.md': 'With my notes' });
  writeMirrored(folder, 'report.md', Buffer.from('Third'));
  removeMirrored(folder, 'report.md');
  expect(read()).toBe('With my notes');
});
