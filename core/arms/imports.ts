import type { Nodes } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';

/** Claude Code follows a chain of imports this far from the file that it loaded. */
export const MAX_IMPORT_HOPS = 4;

const MENTION = /(?:^|\s)@((?:\\ |[^\s\\])+)/g;
const PATH_START = /^(?:[\w.-]|~\/|\/.)/;

/** The paths that a CLAUDE.md imports with `@path`, as written and in order. Code and HTML import nothing. */
export function scanImports(markdown: string): string[] {
  if (!markdown.includes('@')) return [];
  const paths = proseOf(fromMarkdown(markdown))
    .flatMap((text) => [...text.matchAll(MENTION)])
    .map(([, mention = '']) => mention.replace(/#.*/, '').replaceAll('\\ ', ' '))
    .map((path) => path.replace(/[.,;:!?)]+$/, ''))
    .filter((path) => PATH_START.test(path));
  return [...new Set(paths)];
}

function proseOf(node: Nodes): string[] {
  if (node.type === 'text') return [node.value];
  return 'children' in node ? node.children.flatMap(proseOf) : [];
}
