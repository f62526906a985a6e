import { closest } from 'fastest-levenshtein';
import type { Heading, Nodes } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { InputError } from '../../../core/errors.ts';

/** Claude Code follows a chain of imports this far from the file that it loaded. */
const MAX_IMPORT_HOPS = 4;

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

export interface MemoryFile {
  /** The same for every way of reaching one file. */
  path: string;
  text: string;
}

/** Opens what `@mention` names in the file `from`; undefined where Claude Code would load nothing. */
export type OpenImport = (mention: string, from: MemoryFile) => MemoryFile | undefined;

const FRONT_MATTER = /^---[ \t]*\r?\n(?:[^]*?\n)?---[ \t]*(?:\r?\n|$)/;

interface Section {
  /** As a user names it: `## Response Style`. */
  heading: string;
  start: number;
  end: number;
}

/**
 * What Claude Code would give the model for `source`, were the sections in `drop` deleted: the file, and then
 * each file that it imports. A section may be in an imported file, and takes its own imports with it.
 */
export function composeClaudeMd(source: MemoryFile, drop: string[], open: OpenImport): string {
  const headings =
    drop.length > 0
      ? [...gather(source, [], open).values()].flatMap(sectionsOf).map(({ heading }) => heading)
      : [];
  const missing = drop.filter((wanted) => !headings.some((heading) => names(wanted, heading)));
  if (missing.length > 0) {
    throw new InputError(
      ...missing.map((wanted) => ({
        problem: `${source.path} has no section "${wanted}" to drop.`,
        remedy:
          headings.length > 0
            ? `The nearest heading is "${closest(wanted, headings)}".`
            : 'It has no headings at all; remove "drop".',
      })),
    );
  }
  return `${[...gather(source, drop, open).values()].filter(Boolean).join('\n\n')}\n`;
}

/** The paths of the files that `composeClaudeMd` takes its text from. */
export function composedFiles(source: MemoryFile, drop: string[], open: OpenImport): string[] {
  return [...gather(source, drop, open).keys()];
}

/** A file less the sections in `drop`, and otherwise as it is written. */
export function withoutSections(markdown: string, drop: string[]): string {
  const [frontMatter = ''] = FRONT_MATTER.exec(markdown) ?? [];
  return frontMatter + cut(markdown.slice(frontMatter.length), drop);
}

/** A file less its front matter and its comment blocks, which Claude Code keeps from the model. */
export function visibleText(markdown: string): string {
  const body = markdown.replace(FRONT_MATTER, '');
  if (!body.includes('<!--')) return body;
  return fromMarkdown(body)
    .children.filter((node) => node.type === 'html')
    .filter((node) => node.value.trimStart().startsWith('<!--'))
    .reduceRight(
      (text, { value, position }) =>
        text.slice(0, position?.start.offset) +
        value.replace(/<!--[^]*?-->/g, '') +
        text.slice(position?.end.offset),
      body,
    );
}

/** Each file's text, by its path and in the order of loading. */
function gather(source: MemoryFile, drop: string[], open: OpenImport): Map<string, string> {
  const texts = new Map<string, string>();
  const visit = (file: MemoryFile | undefined, hops: number): void => {
    if (!file || texts.has(file.path)) return;
    const text = cut(visibleText(file.text), drop);
    texts.set(file.path, text.trim());
    if (hops < MAX_IMPORT_HOPS) for (const mention of scanImports(text)) visit(open(mention, file), hops + 1);
  };
  visit(source, 0);
  return texts;
}

/** A section runs to the next heading of its own level or above. */
export function sectionsOf(markdown: string): Section[] {
  const headings = fromMarkdown(markdown).children.filter((node) => node.type === 'heading');
  const titleOf = ({ children }: Heading) =>
    markdown.slice(children[0]?.position?.start.offset ?? 0, children.at(-1)?.position?.end.offset ?? 0);
  return headings.map((node, index) => ({
    heading: `${'#'.repeat(node.depth)} ${titleOf(node)}`,
    start: node.position?.start.offset ?? 0,
    end:
      headings.find((next, at) => at > index && next.depth <= node.depth)?.position?.start.offset ??
      markdown.length,
  }));
}

function cut(text: string, drop: string[]): string {
  if (drop.length === 0) return text;
  const sections = sectionsOf(text).filter(({ heading }) => drop.some((wanted) => names(wanted, heading)));
  let kept = '';
  let from = 0;
  for (const { start, end } of sections) {
    kept += text.slice(from, start);
    from = Math.max(from, end);
  }
  return kept + text.slice(from);
}

/** Case, spacing and emphasis do not matter. The level does, if the user gave one. */
function names(wanted: string, heading: string): boolean {
  const [asked, found] = [partsOf(wanted), partsOf(heading)];
  return asked.title === found.title && (asked.level === '' || asked.level === found.level);
}

function partsOf(heading: string): { level: string; title: string } {
  const [, level = '', title = ''] = /^\s*(#*)([^]*)$/.exec(heading.normalize()) ?? [];
  return { level, title: title.replace(/[*_`]/g, '').replace(/\s+/g, ' ').trim().toLowerCase() };
}
