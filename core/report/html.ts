import { printable } from '../text.ts';
import { spansOf, type Block, type Inline, type Report } from './document.ts';

/** The look of every HTML report. Charts take their colours from these variables. */
export const STYLESHEET = `
:root { color-scheme: light dark; --page: #fff; --ink: #1c2024; --muted: #5b6470; --line: #d9dde3; --panel: #f4f6f8;
  --good: #17753f; --warning: #a15c00; --bad: #c0302b; --series-1: #1f66c1; --series-2: #c2570c; --series-3: #7a45b8; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14171a; --ink: #e6e9ec; --muted: #9aa4b0; --line: #343a42; --panel: #1e2227;
    --good: #5fce8d; --warning: #f0b24d; --bad: #ff8a84; --series-1: #6fb0ff; --series-2: #ffa060; --series-3: #c39bf5; }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 16px/1.55 system-ui, sans-serif; }
main { max-width: 58rem; margin: 0 auto; padding: 1.5rem 1rem 4rem; overflow-wrap: break-word; }
h1 { font-size: 1.6rem; line-height: 1.25; }
h2 { font-size: 1.2rem; margin-top: 2.4rem; padding-bottom: .25rem; border-bottom: 1px solid var(--line); }
h3, h4 { font-size: 1rem; margin-bottom: .4rem; }
code, pre { font: .86em/1.5 ui-monospace, Menlo, monospace; }
pre, blockquote, .callout { margin: .8rem 0; padding: .75rem 1rem; background: var(--panel); border-radius: 6px; }
pre, .table { overflow-x: auto; }
blockquote { white-space: pre-wrap; font-size: .92rem; }
ins, del { text-decoration: none; } ins { color: var(--good); } del { color: var(--bad); }
.callout { border-left: 4px solid var(--muted); }
.callout.good { border-color: var(--good); } .callout.warning { border-color: var(--warning); }
table { width: 100%; border-collapse: collapse; font-size: .92rem; font-variant-numeric: tabular-nums; }
th, td { padding: .35rem .7rem .35rem 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
td.figure { white-space: nowrap; } .figure:not(:first-child) { text-align: right; }
td code { display: inline-block; max-width: min(22rem, 60vw); vertical-align: top; }
th, figcaption { color: var(--muted); font-size: .85rem; }
figure { margin: 1.2rem 0; } figure svg { max-width: 100%; height: auto; }
.chart svg { font-size: 12px; --plot-background: var(--page) !important; }
.chart.narrow { display: none; } .chart.narrow svg { width: 100%; max-width: 28rem; }
@media (max-width: 44rem) { .chart.wide { display: none; } .chart.narrow { display: block; } }
.key { display: flex; flex-wrap: wrap; gap: 0 1rem; font-size: .85rem; }
details { padding: .4rem 0; border-bottom: 1px solid var(--line); } summary { cursor: pointer; }
.columns { display: grid; gap: 0 1rem; grid-template-columns: repeat(auto-fit, minmax(min(18rem, 100%), 1fr)); }
.columns > * { min-width: 0; }
mark { color: inherit; border-radius: 3px; background: color-mix(in srgb, var(--mark, var(--warning)) 28%, transparent); }
mark.preamble { --mark: var(--series-1); } mark.offer { --mark: var(--series-3); } mark.bold { --mark: var(--good); }
mark.header { --mark: var(--bad); } mark.list-item { --mark: var(--muted); }
`;

/** One page that loads nothing and runs nothing. */
export async function renderHtml({ title, blocks }: Report): Promise<string> {
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${escapeHtml(title)}</title>
<style>${STYLESHEET}</style>
</head>
<body><main>
<h1>${escapeHtml(title)}</h1>
${await renderBlocks(blocks)}
</main></body>
</html>
`;
}

export function escapeHtml(text: string): string {
  return printable(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

async function renderBlocks(blocks: Block[]): Promise<string> {
  return (await Promise.all(blocks.map(renderBlock))).join('\n');
}

async function renderBlock(block: Block): Promise<string> {
  if ('heading' in block) return element(`h${block.level ?? 2}`, block.heading);
  if ('paragraph' in block) return element('p', block.paragraph);
  if ('callout' in block) return `<p class="callout ${block.tone}">${renderInline(block.callout)}</p>`;
  if ('quote' in block) return element('blockquote', block.quote);
  if ('list' in block) return `<ul>${block.list.map((item) => element('li', item)).join('')}</ul>`;
  if ('code' in block)
    return `<pre>${block.language === 'diff' ? renderDiff(block.code) : escapeHtml(block.code)}</pre>`;
  if ('table' in block) return renderTable(block.table.header, block.table.rows);
  if ('details' in block)
    return `<details>${element('summary', block.details)}${await renderBlocks(block.blocks)}</details>`;
  if ('columns' in block) {
    const columns = block.columns.map(
      async ({ title, blocks }) => `<section>${element('h4', title)}${await renderBlocks(blocks)}</section>`,
    );
    return `<div class="columns">${(await Promise.all(columns)).join('')}</div>`;
  }
  return `<figure>${await block.figure()}${element('figcaption', block.caption)}</figure>`;
}

/** A column of nothing but numbers or dates is kept on one line, and aligned right unless it names the rows. */
function renderTable(header: string[], rows: Inline[][]): string {
  const isFigure = (cell: Inline = '') =>
    typeof cell === 'string' && /^([-+–±<>→\u00A0$%.,\d]| to )*$/.test(cell);
  const figures = header.map((_, column) => rows.every((cells) => isFigure(cells[column])));
  const row = (tag: string, cells: Inline[]) =>
    `<tr>${cells.map((cell, column) => `<${tag}${figures[column] ? ' class="figure"' : ''}>${renderInline(cell)}</${tag}>`).join('')}</tr>`;
  const body = rows.map((cells) => row('td', cells)).join('\n');
  return `<div class="table"><table><thead>${row('th', header)}</thead><tbody>${body}</tbody></table></div>`;
}

function element(tag: string, content: Inline): string {
  return `<${tag}>${renderInline(content)}</${tag}>`;
}

function renderInline(inline: Inline): string {
  return spansOf(inline)
    .map((span) => {
      if (typeof span === 'string') return escapeHtml(span);
      if ('code' in span) return `<code>${escapeHtml(span.code)}</code>`;
      if ('strong' in span) return `<strong>${escapeHtml(span.strong)}</strong>`;
      return `<mark class="${escapeHtml(span.kind)}" title="${escapeHtml(span.kind)}">${escapeHtml(span.mark)}</mark>`;
    })
    .join('');
}

function renderDiff(diff: string): string {
  return escapeHtml(diff)
    .replace(/^\+(?!\+\+).*$/gm, '<ins>$&</ins>')
    .replace(/^-(?!--).*$/gm, '<del>$&</del>');
}
