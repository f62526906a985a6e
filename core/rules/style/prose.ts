import type { Nodes } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmFromMarkdown } from 'mdast-util-gfm';
import { gfm } from 'micromark-extension-gfm';

/** Stands for inline code. It is no word, and no phrase matches across it. */
const CODE = '\uFFFC';

export interface Range {
  start: number;
  end: number;
}

/** One block of a reply as a reader sees it, without markup. A code block has no text. */
export interface Passage {
  kind: 'paragraph' | 'heading' | 'tableCell' | 'code';
  /** Whether it lies inside a list, table or quotation. */
  nested: boolean;
  text: string;
  /** Where each character of `text` lies in the Markdown. */
  offsets: number[];
}

export function parseMarkdown(markdown: string): Nodes {
  // The only transform looks for more bare links. It changes no count, drops positions, and recurses.
  const mdastExtensions = gfmFromMarkdown().map((extension) => ({ ...extension, transforms: [] }));
  return fromMarkdown(markdown, { extensions: [gfm()], mdastExtensions });
}

/** A node and all below it, in reading order. It does not recurse, as a reply may nest to any depth. */
export function* descend(root: Nodes): Generator<Nodes> {
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    yield node;
    if ('children' in node) for (const child of node.children.toReversed()) pending.push(child);
  }
}

export function rangeOf({ position }: Nodes): Range {
  return { start: position?.start.offset ?? 0, end: position?.end.offset ?? 0 };
}

export function passagesOf(root: Nodes, markdown: string): Passage[] {
  const topLevel = new Set<Nodes>('children' in root ? root.children : []);
  return [...descend(root)].flatMap((node) =>
    node.type === 'paragraph' || node.type === 'heading' || node.type === 'tableCell' || node.type === 'code'
      ? [
          {
            kind: isTitle(node) ? 'heading' : node.type,
            nested: !topLevel.has(node),
            ...flatten(node, markdown),
          },
        ]
      : [],
  );
}

/** A bold line that stands in for a heading. As a sentence, it would make a change of layout look like terser prose. */
function isTitle(node: Nodes): boolean {
  if (node.type !== 'paragraph') return false;
  const [first, ...rest] = node.children;
  if (first?.type !== 'strong' || !rest.every((part) => part.type === 'text' && part.value === ':'))
    return false;
  const last = first.children.at(-1);
  return last?.type !== 'text' || !/[.!?]$/.test(last.value);
}

/** The stretch of Markdown that gave a stretch of a passage's text. */
export function sourceRange({ offsets }: Passage, { start, end }: Range): Range {
  return { start: offsets[start] ?? 0, end: (offsets[end - 1] ?? 0) + 1 };
}

function flatten(block: Nodes, markdown: string): Pick<Passage, 'text' | 'offsets'> {
  let text = '';
  const offsets: number[] = [];
  for (const node of descend(block)) {
    const { start, end } = rangeOf(node);
    if (node.type === 'inlineCode' || node.type === 'break') {
      text += node.type === 'break' ? '\n' : CODE;
      offsets.push(end - 1);
    } else if (node.type === 'strong' && markdown[start - 1] === '\n') {
      // Lines that each open with a bold label are one paragraph to Markdown, and several sentences to a reader.
      text = text.replace(/ $/, '\n');
    } else if (node.type === 'text') {
      const source = markdown.slice(start, end);
      let at = 0;
      for (const character of node.value.split('')) {
        // Escapes and indentation are skipped. An entity's character is nowhere in the source.
        const found = source.indexOf(character, at);
        offsets.push(start + (found < 0 ? at : found));
        if (found >= 0) at = found + 1;
      }
      text += node.value.replaceAll('’', "'").replace(/\s/g, ' ');
    }
  }
  return { text, offsets };
}

// Intl.Segmenter is not used: its rules change with Node's ICU, and `verify` must count as the run did.
const UNSPACED_SCRIPT = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]/gu;
const SENTENCE_END = /(?<![.!?])[.!?]+["')\]”]*(?= |$)|[。！？\n]+/gu;
const ABBREVIATION = /(?:^|[ (])(?:e\.g|i\.e|vs|cf|approx|mr|mrs|dr)$/i;
const ETC_MIDWAY = /^ etc\.\)? \p{Ll}/u;

/** A word lies between spaces or dashes and has a letter or digit. Each Chinese or Japanese character is one. */
export function countWords(text: string): number {
  return text
    .replace(UNSPACED_SCRIPT, ' $& ')
    .split(/[\s—]+/)
    .filter((token) => /[\p{L}\p{N}]/u.test(token)).length;
}

/** The sentences of a paragraph. Its end closes one, with or without a full stop. */
export function sentencesOf(text: string): Range[] {
  const ends = [...text.matchAll(SENTENCE_END)]
    .filter(({ index }) => !ABBREVIATION.test(text.slice(Math.max(0, index - 8), index)))
    .filter(({ index }) => !ETC_MIDWAY.test(text.slice(Math.max(0, index - 4), index + 4)))
    .map((end) => end.index + end[0].length);
  return [...ends, text.length].flatMap((end, n) => {
    const sentence = text.slice(ends[n - 1] ?? 0, end).trimStart();
    return countWords(sentence) > 0 ? [{ start: end - sentence.length, end }] : [];
  });
}
