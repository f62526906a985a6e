import { createHash } from 'node:crypto';
import {
  spansOf,
  withCode,
  type Block,
  type GridPair,
  type Inline,
  type Report,
  type Tile,
} from './document.ts';
import { escapeHtml, toDataBlock, toHtml, type Content, type Element } from './elements.ts';
import { DIALOG, gridElement, SCRIPT } from './grid.ts';
import { STYLESHEET } from './stylesheet.ts';

type IdOf = (pair: GridPair) => string;

/** One page that loads nothing. It runs one script, known by its hash, and only if it has pairs to open. */
export async function renderHtml({ title, blocks }: Report): Promise<string> {
  const pairs = blocks
    .flatMap((block) => ('grid' in block ? block.grid.rows : []))
    .flatMap((row) => row.pairs.map((pair) => ({ pair, task: row.task })));
  const ids = new Map(pairs.map(({ pair }, index) => [pair, `pair-${index}`]));
  const idOf: IdOf = (pair) => ids.get(pair) ?? '';
  // The data comes last, so that the answer is on the screen while the rest is read.
  const data: string[] = [];
  for (const { pair, task } of pairs) {
    const contents = await contentsOf(await pair.content(), idOf);
    data.push(toDataBlock(idOf(pair), [`Pair ${pair.number}: ${task}`, ...contents]));
  }
  const hasScript = data.length > 0;
  const scriptSource = hasScript
    ? `'sha256-${createHash('sha256').update(SCRIPT).digest('base64')}'`
    : "'none'";
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${scriptSource}; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<title>${escapeHtml(title)}</title>
<style>${STYLESHEET}</style>
</head>
<body><main>
<h1>${escapeHtml(title)}</h1>
${(await contentsOf(blocks, idOf)).map(toHtml).join('\n')}
</main>
${hasScript ? [DIALOG, ...data, `<script>${SCRIPT}</script>`].join('\n') : ''}
</body>
</html>
`;
}

function contentsOf(blocks: Block[], idOf: IdOf): Promise<Content[]> {
  return Promise.all(blocks.map((block) => contentOf(block, idOf)));
}

async function contentOf(block: Block, idOf: IdOf): Promise<Content> {
  if ('heading' in block) return element(`h${block.level ?? 2}`, block.heading);
  if ('paragraph' in block) return element('p', withCode(block.paragraph));
  if ('callout' in block) return element('p', withCode(block.callout), { class: `callout ${block.tone}` });
  if ('quote' in block) return element('blockquote', block.quote);
  if ('list' in block) return ['ul', {}, ...block.list.map((item) => element('li', withCode(item)))];
  if ('code' in block) {
    if (block.language === 'diff') return ['pre', {}, ...diffLines(block.code)];
    return element('pre', block.code, block.language ? { class: block.language } : {});
  }
  if ('table' in block) return table(block.table.header, block.table.rows);
  if ('tiles' in block) return ['div', { class: 'tiles' }, ...block.tiles.map(tile)];
  if ('grid' in block) return gridElement(block.grid, idOf);
  if ('markdown' in block) return '';
  if ('details' in block)
    return ['details', {}, element('summary', block.details), ...(await contentsOf(block.blocks, idOf))];
  if ('columns' in block) {
    const columns = block.columns.map(async ({ title, blocks }): Promise<Element> => [
      'section',
      {},
      element('h4', title),
      ...(await contentsOf(blocks, idOf)),
    ]);
    return ['div', { class: 'columns' }, ...(await Promise.all(columns))];
  }
  return ['figure', {}, { html: await block.figure() }, element('figcaption', block.caption)];
}

/** A column of nothing but numbers or dates is kept on one line, and aligned right unless it names the rows. */
function table(header: string[], rows: Inline[][]): Element {
  const isFigure = (cell: Inline = '') =>
    typeof cell === 'string' && /^([-+–±<>→\u00A0$%.,()\d ]|to |of )*$/.test(cell);
  const figures = header.map((_, column) => rows.every((cells) => isFigure(cells[column])));
  // On a phone, each row of a wide table becomes a few labelled lines.
  const isWide = header.length > 3;
  const row = (tag: string, cells: Inline[]): Element => [
    'tr',
    {},
    ...cells.map((cell, column) =>
      element(tag, cell, {
        ...(figures[column] && { class: 'figure' }),
        ...(isWide && { 'data-label': header[column] ?? '' }),
      }),
    ),
  ];
  const body: Element = ['tbody', {}, ...rows.map((cells) => row('td', cells))];
  return [
    'div',
    { class: isWide ? 'table wide' : 'table' },
    ['table', {}, ['thead', {}, row('th', header)], body],
  ];
}

function tile({ label, values, note }: Tile): Element {
  const shown = values.map(({ value, of }): Element => ['span', {}, ['b', {}, value], ` ${of}`]);
  return [
    'div',
    {},
    element('p', label, { class: 'label' }),
    ['p', { class: 'values' }, ...shown],
    element('p', note, { class: 'note' }),
  ];
}

function element(tag: string, inline: Inline, attributes: Element[1] = {}): Element {
  const spans = spansOf(inline).map((span): Content => {
    if (typeof span === 'string') return span;
    if ('code' in span) return ['code', {}, span.code];
    if ('strong' in span) return ['strong', {}, span.strong];
    return ['mark', { class: span.kind, title: span.kind }, span.mark];
  });
  return [tag, attributes, ...spans];
}

/** Each run of added or removed lines is one element. Only its place tells a removed `-- comment` from a file's heading. */
function diffLines(diff: string): Content[] {
  const runs: [tag: string | undefined, text: string][] = [];
  let left = 0;
  for (const line of diff.split(/(?<=\n)/)) {
    const tag = left > 0 ? { '+': 'ins', '-': 'del' }[line.charAt(0)] : undefined;
    const hunk = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(line);
    if (hunk) left = Number(hunk[1] ?? 1) + Number(hunk[2] ?? 1);
    else if (!line.startsWith('\\')) left -= tag ? 1 : 2;
    const last = runs.at(-1);
    if (last && last[0] === tag) last[1] += line;
    else runs.push([tag, line]);
  }
  return runs.map(([tag, text]) => (tag ? [tag, {}, text] : text));
}
