import { printable } from '../printable.ts';
import { spansOf, withCode, type Block, type Inline, type Report } from './document.ts';

export function renderMarkdown({ title, blocks }: Report): string {
  return `${[`# ${escape(title)}`, ...blocks.flatMap(renderBlock)].join('\n\n')}\n`;
}

function renderBlock(block: Block): string[] {
  if ('heading' in block) return [`${'#'.repeat(block.level ?? 2)} ${escape(block.heading)}`];
  if ('paragraph' in block) return [renderInline(withCode(block.paragraph))];
  if ('callout' in block) return [`> ${renderInline(withCode(block.callout))}`];
  if ('quote' in block) return [`> ${renderInline(block.quote)}`];
  if ('list' in block)
    return block.list.length > 0
      ? [block.list.map((item) => `- ${renderInline(withCode(item))}`).join('\n')]
      : [];
  if ('table' in block) {
    const { header, rows } = block.table;
    return [[renderRow(header), renderRow(header.map(() => '---')), ...rows.map(renderRow)].join('\n')];
  }
  if ('code' in block) {
    const code = printable(block.code);
    const fence = fenceFor(code, 3);
    return [`${fence}${block.language ?? ''}\n${code.replace(/\n$/, '')}\n${fence}`];
  }
  if ('markdown' in block) return block.markdown.flatMap(renderBlock);
  if ('tiles' in block) {
    const list = block.tiles.map(({ label, values, note }) => [
      `${label}: `,
      ...values.flatMap(({ value, of }, index) => [index > 0 ? ', ' : '', { strong: value }, ` ${of}`]),
      `. ${note}`,
    ]);
    return renderBlock({ list });
  }
  if ('columns' in block) {
    return block.columns.flatMap(({ title, blocks }) => [
      `**${escape(title)}**`,
      ...blocks.flatMap(renderBlock),
    ]);
  }
  return [];
}

function renderRow(cells: Inline[]): string {
  return `| ${cells.map((cell) => renderInline(cell, true)).join(' | ')} |`;
}

function renderInline(inline: Inline, inTable = false): string {
  const text = spansOf(inline)
    .map((span) => {
      if (typeof span === 'string') return escape(span);
      if ('code' in span) return renderCode(flatten(span.code), inTable);
      return `**${escape('strong' in span ? span.strong : span.mark)}**`;
    })
    .join('');
  // Outside a table, these would open a heading or a list.
  return inTable ? text : text.replace(/^\s*([#+-])/, '\\$1');
}

function renderCode(code: string, inTable: boolean): string {
  const fence = fenceFor(code, 1);
  const padding = fence.length > 1 || code === '' ? ' ' : '';
  return `${fence}${padding}${inTable ? code.replaceAll('|', '\\|') : code}${padding}${fence}`;
}

function fenceFor(code: string, shortest: number): string {
  return '`'.repeat(
    (code.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length + 1), shortest),
  );
}

/** An underscore inside a word is not emphasis, so names such as USE_MEDIUM stay as they are. */
function escape(text: string): string {
  return flatten(text).replace(/[\\`*[\]<>|~]|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, '\\$&');
}

/** Comes before escaping and fencing: to drop a control character later could join two harmless pieces into markup. */
function flatten(text: string): string {
  return printable(text.replace(/[\r\n]+/g, ' '));
}
