import { printable } from '../text.ts';
import { spansOf, type Block, type Inline, type Report } from './document.ts';
import { STYLESHEET } from './stylesheet.ts';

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
