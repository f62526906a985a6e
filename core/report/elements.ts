import { printable } from '../printable.ts';

/** A page as data. A string is always text, whether it is written out as HTML here or built by the page's script. */
export type Content = string | Element | { html: string };
export type Element = [tag: string, attributes: Record<string, string>, ...children: Content[]];

export function escapeHtml(text: string): string {
  return printable(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function toHtml(content: Content): string {
  if (typeof content === 'string') return escapeHtml(content);
  if ('html' in content) return content.html;
  const [tag, attributes, ...children] = content;
  const written = Object.entries(attributes).map(([name, value]) => ` ${name}="${escapeHtml(value)}"`);
  return `<${tag}${written.join('')}>${children.map(toHtml).join('')}${tag === 'input' ? '' : `</${tag}>`}`;
}

/** A block of data that the browser neither runs nor lays out. With no `<` in it, nothing can end it early. */
export function toDataBlock(id: string, contents: Content[]): string {
  const json = JSON.stringify(contents, (_key, value: unknown) =>
    typeof value === 'string' ? printable(value) : value,
  );
  return `<script type="application/json" id="${id}">${json.replaceAll('<', '\\u003c')}</script>`;
}
