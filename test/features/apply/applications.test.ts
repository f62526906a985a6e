import {
  chmodSync,
  existsSync,
  lstatSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  applyChanges,
  listApplications,
  liveApplications,
  readSettings,
  undo,
} from '../../../features/apply/applications.ts';
import { dataPath } from '../../../host/system/paths.ts';
import { makeFolder } from '../../support/folders.ts';

const fileWith = (text?: string) => join(makeFolder(text === undefined ? {} : { 's.json': text }), 's.json');
const read = (file: string) => readFileSync(file, 'utf8');
const apply = (file: string, before?: unknown, after: unknown = 'medium', path = ['effortLevel']) =>
  applyChanges({
    study_run_id: 'run',
    experiment: 'study',
    project_dir: '/project',
    scope: 'project',
    file,
    changes: [{ path, before, after }],
  });

it('changes one value and nothing else, with a private backup', async () => {
  const text = '{\n\t"z": [1,2],\n\t"effortLevel": "high",\n\t"big": 12345678901234567890\n}\n';
  const file = fileWith(text);
  const { backup } = await apply(file, 'high');
  expect(read(file)).toBe(text.replace('high', 'medium'));
  expect(read(backup ?? '')).toBe(text);
  expect(statSync(backup ?? '').mode & 0o777).toBe(0o600);
});

it.each([undefined, '', '\uFEFF{\r\n  "a": 1\r\n}'])('undoes to the very bytes of %j', async (text) => {
  const file = fileWith(text);
  const application = await apply(file);
  expect(readSettings(file)['effortLevel']).toBe('medium');
  await undo(application);
  expect(existsSync(file) ? read(file) : undefined).toBe(text);
  expect(listApplications().filter((other) => other.file === file)).toEqual([]);
});

it.each([
  ['{ "effortLevel": "medium", "later": true }', { later: true }],
  ['{ "effortLevel": "low" }', { effortLevel: 'low' }],
])('keeps what the user has edited since: %s', async (edited, expected) => {
  const file = fileWith('{}');
  const application = await apply(file);
  writeFileSync(file, edited);
  await undo(application);
  expect(readSettings(file)).toEqual(expected);
});

it('writes through a link into dotfiles, and keeps the mode', async () => {
  const [target, link] = [fileWith('{}'), fileWith()];
  chmodSync(target, 0o600);
  symlinkSync(target, link);
  await apply(link);
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect(statSync(target).mode & 0o777).toBe(0o600);
  expect(read(target)).toContain('medium');
});

it.each([
  ['{\n  "a": 1,\n}', /not valid settings JSON.*line 3/],
  ['{ // mine\n}', /not valid settings JSON.*line 1/],
  ['[]', /not an object/],
  ['{ "effortLevel": "low" }', /has just been changed/],
])('leaves %j alone', async (text, message) => {
  const file = fileWith(text);
  await expect(apply(file)).rejects.toThrow(message);
  expect(read(file)).toBe(text);
});

it('takes its own hook out of a list that the user has added to, and sees it as live until then', async () => {
  const file = fileWith('{ "hooks": { "Stop": ["slow"] } }');
  const application = await apply(file, ['slow'], ['fast'], ['hooks', 'Stop']);
  writeFileSync(file, '{ "hooks": { "Stop": ["fast", "mine"] } }');
  expect(liveApplications('/project', 'study')).toContainEqual(application);
  await undo(application);
  expect(readSettings(file)).toEqual({ hooks: { Stop: ['mine', 'slow'] } });
});

it('undoes two verdicts on one key only newest first', async () => {
  const file = fileWith('{}');
  const first = await apply(file);
  const second = await apply(file, 'medium', 'low');
  await expect(undo(first)).rejects.toThrow(/Undo that first/);
  await undo(second);
  await undo(first);
  expect(read(file)).toBe('{}');
});

it('leaves a broken link alone', async () => {
  const link = fileWith();
  symlinkSync(fileWith(), link);
  await expect(apply(link)).rejects.toThrow(/link to a file that does not exist/);
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
});

it('keeps a byte-order mark and CRLF, in applying and in undoing around a later edit', async () => {
  const text = '\uFEFF{\r\n  "a": 1\r\n}\r\n';
  const file = fileWith(text);
  const application = await apply(file);
  expect(read(file)).toBe(text.replace('1', '1,\r\n  "effortLevel": "medium"'));
  writeFileSync(file, read(file).replace('1', '2'));
  await undo(application);
  expect(read(file)).toBe(text.replace('1', '2'));
});

it('undoes from a ledger that was written before documents were edited', async () => {
  const file = fileWith('{}');
  const { documents: _, ...older } = await apply(file);
  writeFileSync(dataPath('applied', 'ledger.json'), JSON.stringify({ format: 1, applications: [older] }));
  await undo(listApplications()[0]!);
  expect(read(file)).toBe('{}');
});

it.each([
  ['a comment', 'effort = "high" # why\n', 'effort = "medium" # why\n'],
  ['a mark and CRLF', "\uFEFF'effort'='high'\r\na = 1\r\n", `\uFEFF'effort'="medium"\r\na = 1\r\n`],
  [
    'lines that only look like it',
    'a = """\neffort = "high"\n"""\neffort = "high"\n[p]\neffort = "high"',
    'a = """\neffort = "high"\n"""\neffort = "medium"\n[p]\neffort = "high"',
  ],
  ['the key only in a table', '[p]\neffort = "low"\n', 'effort = "medium"\n[p]\neffort = "low"\n'],
  ['nothing', '', 'effort = "medium"\n'],
])('changes a TOML file with %s, and undoes that beside a later edit', async (_case, before, after) => {
  const file = join(makeFolder({ 'config.toml': before }), 'config.toml');
  const was = readSettings(file);
  const application = await apply(file, was['effort'], 'medium', ['effort']);
  expect(read(file)).toBe(after);
  writeFileSync(file, `${after}\n[later]\nkept = true\n`);
  await undo(application);
  expect(readSettings(file)).toEqual({ ...was, later: { kept: true } });
});

it('leaves a TOML file with a fault as it is, and names the line', async () => {
  const file = join(makeFolder({ 'config.toml': 'a = 1\nb =\n' }), 'config.toml');
  await expect(apply(file)).rejects.toThrow('not valid TOML (line 2)');
});
