import { chmodSync, existsSync, readFileSync, readlinkSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { proposeEdits } from '../../../agents/claude/claude-md/edits.ts';
import { loadClaudeMd } from '../../../agents/claude/claude-md/load.ts';
import { applyChanges, liveApplications, undo } from '../../../features/apply/applications.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { armAt } from '../../support/studies.ts';

/** A source and the sections to drop, or nothing for an arm with no CLAUDE.md. */
type Spec = string[];

/** A project whose study has approved `to` against `from`. With `link`, its CLAUDE.md is a link to that file. */
function approved(files: Record<string, string>, from: Spec, to: Spec, link?: string) {
  const dir = makeFolder(files);
  if (link) symlinkSync(link, join(dir, 'CLAUDE.md'));
  const armOf = ([source, ...drop]: Spec) =>
    armAt('high', { claude_md: source ? { source, drop, text: loadClaudeMd({ source, drop }, dir) } : null });
  const arms = { baseline: armOf(from), candidate: armOf(to) };
  const propose = () => proposeEdits(arms, dir, 'project');
  const intent = {
    study_run_id: 'run',
    experiment: 'lean',
    project_dir: dir,
    file: join(dir, 's.json'),
    changes: [],
  };
  return {
    dir,
    propose,
    apply: (edits = propose().edits) => applyChanges({ ...intent, scope: 'project' }, edits),
    read: (name = 'CLAUDE.md') => readFileSync(join(dir, name), 'utf8'),
    write: (text: string) => writeFiles(dir, { 'CLAUDE.md': text }),
    expectTested: () => {
      expect(loadClaudeMd({ source: 'CLAUDE.md', drop: [] }, dir)).toBe(arms.candidate.claude_md?.text);
      expect(propose()).toEqual({ edits: [], byHand: [] });
    },
  };
}

const STYLE = '## Style\nBe brief.\n\n';
const NOTES = `# Notes\nOne.\n\n${STYLE}## Tests\nRun them.\n`;
const lean = (text = NOTES) => approved({ 'CLAUDE.md': text }, ['CLAUDE.md'], ['CLAUDE.md', 'Style']);
const windows = (text: string) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;

it('drops sections from a linked file and its imports, keeps all else, and undoes to the very bytes', async () => {
  const dropped = '## Style\nSee @tone.md\n\n';
  const top = `---\nStyle\n---\n<!--\n## Style\n-->\nSee @more.md\n\n${dropped}## Tests\nRun them.`;
  const files = { 'dot/main.md': windows(top), 'dot/more.md': NOTES, 'dot/tone.md': STYLE };
  const { dir, apply, read, expectTested } = approved(
    files,
    ['CLAUDE.md'],
    ['CLAUDE.md', 'Style'],
    'dot/main.md',
  );
  chmodSync(join(dir, 'dot/main.md'), 0o640);
  const application = await apply();
  expectTested();
  expect(Object.keys(files).map(read)).toEqual([
    windows(top.replace(dropped, '')),
    NOTES.replace(STYLE, ''),
    STYLE,
  ]);
  expect(readlinkSync(join(dir, 'CLAUDE.md'))).toBe('dot/main.md');
  expect(statSync(join(dir, 'dot/main.md')).mode & 0o777).toBe(0o640);
  expect(existsSync(application.file)).toBe(false);
  expect(liveApplications(dir, 'lean')).toEqual([application]);
  await undo(application);
  expect(Object.keys(files).map(read)).toEqual(Object.values(files));
});

it.each([
  ['as it is written', '<!-- mine -->\nShort.\n', '<!-- mine -->\nShort.\n'],
  ['with imports that would be lost written out', 'See @part.md\n', 'See @part.md\n\nPart.\n'],
])('puts another source in its place, %s', async (_, other, expected) => {
  const files = { 'CLAUDE.md': windows(NOTES), 'try/b.md': other, 'try/part.md': 'Part.' };
  const { apply, read, expectTested } = approved(files, ['CLAUDE.md'], ['try/b.md']);
  await apply();
  expectTested();
  expect([read(), read('try/b.md')]).toEqual([windows(expected), other]);
});

it('creates the CLAUDE.md that the baseline lacked, and removes it again', async () => {
  const { dir, apply, expectTested } = approved({ 'b.md': NOTES }, [], ['b.md', 'Style']);
  const application = await apply();
  expectTested();
  await undo(application);
  expect(existsSync(join(dir, 'CLAUDE.md'))).toBe(false);
});

it('removes a CLAUDE.md, and puts it back with its mode', async () => {
  const { dir, apply, read, propose } = approved({ 'CLAUDE.md': NOTES }, ['CLAUDE.md'], []);
  chmodSync(join(dir, 'CLAUDE.md'), 0o640);
  const application = await apply();
  expect(existsSync(join(dir, 'CLAUDE.md'))).toBe(false);
  expect(propose()).toEqual({ edits: [], byHand: [] });
  await undo(application);
  expect([read(), statSync(join(dir, 'CLAUDE.md')).mode & 0o777]).toEqual([NOTES, 0o640]);
});

it('removes only the link to a file that is kept elsewhere', async () => {
  const { dir, apply, read } = approved({ 'AGENTS.md': NOTES }, ['AGENTS.md'], [], 'AGENTS.md');
  const application = await apply();
  expect([existsSync(join(dir, 'CLAUDE.md')), read('AGENTS.md')]).toEqual([false, NOTES]);
  await undo(application);
  expect(readlinkSync(join(dir, 'CLAUDE.md'))).toBe('AGENTS.md');
});

it.each([
  [[], ['b.md'], 'Use b.md as your CLAUDE.md.'],
  [['b.md'], [], 'Stop using b.md.'],
])('leaves alone a file that the study never saw or the client never loads: %j to %j', (from, to, step) => {
  const { propose } = approved({ 'CLAUDE.md': NOTES, 'b.md': 'Short.' }, from, to);
  expect(propose()).toEqual({ edits: [], byHand: [step] });
});

it.each([[['CLAUDE.md', 'Style']], [['b.md']], [[]]])(
  'refuses a file that has changed since the study: %j',
  (to) => {
    const { propose, write } = approved({ 'CLAUDE.md': NOTES, 'b.md': 'Short.' }, ['CLAUDE.md'], to);
    write(NOTES.replace('Be brief.', 'Be kind.'));
    expect(propose).toThrow(/no longer the text that the study tested/);
  },
);

it('refuses a file that changed while the user was asked', async () => {
  const { propose, write, apply, read } = lean();
  const { edits } = propose();
  write('New.');
  await expect(apply(edits)).rejects.toThrow(/CLAUDE.md has just been changed/);
  expect(read()).toBe('New.');
});

it('takes back what it has written when a later file cannot be', async () => {
  const { dir, propose, apply, read } = lean();
  // Its folder is by then a file.
  const made = { file: join(dir, 'new.md'), before: null, after: 'a' };
  await expect(apply([...propose().edits, made, { ...made, file: join(made.file, 'b.md') }])).rejects.toThrow(
    /EEXIST|ENOTDIR/,
  );
  expect([read(), existsSync(made.file), liveApplications(dir, 'lean')]).toEqual([NOTES, false, []]);
});

it.each([
  ['above and below', (text: string) => `Top.\n${text.replace('One.', 'Two.')}More.`],
  ['on the next line', (text: string) => text.replace('## Tests', '## Checks')],
  ['at the very place', (text: string) => text.replace('One.\n\n', 'One.\n\nTwo.\n\n')],
])('undoes around an edit %s', async (_, edit) => {
  const { apply, read, write } = lean();
  const application = await apply();
  write(edit(read()));
  await undo(application);
  expect(read()).toBe(edit(NOTES));
});

it('does not repeat a section that the user has put back', async () => {
  const { dir, apply, read, write } = lean();
  const application = await apply();
  write(`${NOTES}More.\n`);
  expect(liveApplications(dir, 'lean')).toEqual([]);
  await undo(application);
  expect(read()).toBe(`${NOTES}More.\n`);
});

it('refuses to undo over a rewrite, and says how to go on', async () => {
  const { apply, read, write } = lean();
  const application = await apply();
  write('All new.\n');
  await expect(undo(application)).rejects.toThrow(/undoing would lose.*copy .*backup-.* over it/);
  expect(read()).toBe('All new.\n');
  write(readFileSync(application.documents[0]!.backup!, 'utf8'));
  expect(await undo(application)).toEqual({ changes: [], edits: [] });
});
