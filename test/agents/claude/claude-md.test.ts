import { rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect, it } from 'vitest';
import { loadClaudeMd } from '../../../agents/claude/claude-md/load.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';

const load = (files: Record<string, string>, drop: string[] = [], source = 'CLAUDE.md') =>
  loadClaudeMd({ source, drop }, makeFolder(files));

afterEach(() => rmSync(join(homedir(), '.claude'), { recursive: true, force: true }));

it('adds each imported file once, after the file that names it', () => {
  const files = {
    'CLAUDE.md': 'Top @docs/a.md @b.md @someone @docs @logo.png',
    'docs/a.md': 'A @../CLAUDE.md @../b.md',
    'b.md': 'B',
    'logo.png': 'not text',
  };
  expect(load(files)).toBe(`${files['CLAUDE.md']}\n\n${files['docs/a.md']}\n\nB\n`);
});

it('follows four hops, as the client does', () => {
  const chain = Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`${n}.md`, `hop${n} @${n + 1}.md`]));
  expect(load({ 'CLAUDE.md': '@1.md', ...chain }).match(/hop\d/g)).toEqual(['hop1', 'hop2', 'hop3', 'hop4']);
});

it('leaves out front matter and comment blocks', () => {
  expect(load({ 'CLAUDE.md': '---\na: b\n---\n<!-- private -->\n\nBe brief.' })).toBe('Be brief.\n');
});

const SECTIONS = `# Rules

## Response Style
Be brief. @style.md

\`\`\`sh
## not a heading
\`\`\`

### Tone
Dry.

Testing
-------
Run them. @more.md
`;
const FILES = { 'CLAUDE.md': SECTIONS, 'style.md': 'No emoji.', 'more.md': '## Deep\nx\n## Kept\ny' };

it.each(['## Response Style', 'response  style', ' ##Response Style '])(
  'drops "%s" with its subsections and imports',
  (heading) => {
    expect(load(FILES, [heading])).toBe(
      '# Rules\n\nTesting\n-------\nRun them. @more.md\n\n## Deep\nx\n## Kept\ny\n',
    );
  },
);

it('drops overlapping sections, underlined ones and those of imported files', () => {
  expect(load(FILES, ['Tone', 'Response Style', '## Testing'])).toBe('# Rules\n');
  expect(load(FILES, ['Deep'])).toMatch(/No emoji\.\n\n## Kept\ny\n$/);
});

it('reads a file with a BOM and CRLF as the clean one', () => {
  const saved = { ...FILES, 'CLAUDE.md': `\uFEFF${SECTIONS.replaceAll('\n', '\r\n')}` };
  expect(load(saved, ['Tone'])).toBe(load(FILES, ['Tone']));
});

it('names the cause when there is nothing to load or to drop', () => {
  expect(() => load({})).toThrow(/CLAUDE.md does not exist/);
  expect(() => load({ 'CLAUDE.md': ' \n<!-- later -->' })).toThrow(/is empty/);
  expect(() => load(FILES, ['## Respons Style'])).toThrow(/nearest heading is "## Response Style"/);
  expect(() => load(FILES, ['## not a heading'])).toThrow(/no section "## not a heading"/);
  expect(() => load({ 'CLAUDE.md': '- a\n'.repeat(40_000) })).toThrow(/limit of 0.125 MB/);
  expect(() => load({}, [], 'auto')).toThrow(/There is no CLAUDE.md at/);
});

it('takes auto as the global file, else the project’s', () => {
  expect(load({ 'CLAUDE.md': 'project' }, [], 'auto')).toBe('project\n');
  writeFiles(homedir(), { '.claude/CLAUDE.md': 'global' });
  expect(load({ 'CLAUDE.md': 'project' }, [], 'auto')).toBe('global\n');
  expect(load({}, [], '~/.claude/CLAUDE.md')).toBe('global\n');
});
