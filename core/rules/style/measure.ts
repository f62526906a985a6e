// Counts a model's replies, and says where in each text the counted things are.
import type { Exchange } from '../../run/trial.ts';
import { COUNTERS_VERSION, countsAsIn, measureKey, type Counts } from './counters.ts';
import { HEDGE, PHRASES } from './phrases.ts';
import {
  countWords,
  descend,
  parseMarkdown,
  passagesOf,
  rangeOf,
  sentencesOf,
  sourceRange,
  type Passage,
  type Range,
} from './prose.ts';

const EDITING_TOOLS = new Set(['Edit', 'MultiEdit', 'NotebookEdit', 'Write']);

/** Every text block that the user would have read, narration between tool calls included. */
export function analyseReply({ texts }: Exchange): (TextAnalysis & { text: string })[] {
  return texts
    .filter((text) => text.trim() !== '')
    .map((text, n, all) => ({
      text,
      ...analyseText(text, n === all.length - 1),
    }));
}

export function countReply(exchange: Exchange): Counts | undefined {
  const blocks = analyseReply(exchange);
  if (blocks.length === 0) return undefined;
  const sentences = blocks.flatMap((block) => block.sentences);
  const spans = (kind: SpanKind) =>
    sum(blocks.map((block) => block.spans.filter((s) => s.kind === kind).length));
  const { toolCalls } = exchange;
  const reads = toolCalls
    .filter(({ name }) => name === 'Read')
    .map(({ input }) => String(input['file_path']));
  return {
    words: sum(blocks.map((block) => block.words)),
    ...(sentences.length > 0 && { sentence_length: sum(sentences) / sentences.length }),
    hedges: spans('hedge'),
    preamble_words: sum(blocks.map((block) => block.preambleWords)),
    closing_offers: spans('offer'),
    headers: spans('header'),
    list_items: spans('list-item'),
    bold: spans('bold'),
    tool_calls: toolCalls.length,
    files_read: new Set(reads).size,
    edits: toolCalls.filter(({ name }) => EDITING_TOOLS.has(name)).length,
  };
}

/** A run that began under an earlier `version` goes on without the counters that have changed, so no reading mixes two ways of counting. */
export function measureConversation(
  exchanges: Exchange[],
  version = COUNTERS_VERSION,
): Record<string, number> {
  return Object.fromEntries(
    exchanges.flatMap((exchange, index) =>
      Object.entries(countReply(exchange) ?? {})
        .filter(([name]) => countsAsIn(version, name))
        .map(([name, count]) => [measureKey(name, index + 1), count]),
    ),
  );
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export const SPAN_KINDS = ['preamble', 'offer', 'hedge', 'header', 'list-item', 'bold'] as const;
export type SpanKind = (typeof SPAN_KINDS)[number];

/** Something counted, by its place in the Markdown. */
export interface CountedSpan extends Range {
  kind: SpanKind;
}

export interface TextAnalysis {
  words: number;
  /** The words in each sentence. Headings and table cells are not sentences. */
  sentences: number[];
  preambleWords: number;
  spans: CountedSpan[];
}

const STRUCTURE: Record<string, SpanKind> = { heading: 'header', listItem: 'list-item', strong: 'bold' };

/** Counts one text block of a reply. Only the `closing` one can end in an offer. */
export function analyseText(markdown: string, closing: boolean): TextAnalysis {
  const root = parseMarkdown(markdown);
  const passages = passagesOf(root, markdown);
  const preamble = findPreamble(passages);
  const located = (kind: SpanKind, finds: Find[]) =>
    finds.map((find) => ({ kind, ...sourceRange(find.passage, find) }));
  return {
    words: passages.reduce((total, { text }) => total + countWords(text), 0),
    sentences: passages.flatMap(sentencesIn).map((sentence) => countWords(textOf(sentence))),
    preambleWords: preamble.reduce((total, find) => total + countWords(textOf(find)), 0),
    spans: [
      ...located('preamble', preamble),
      ...located('offer', closing ? findOffers(passages, preamble) : []),
      ...located('hedge', passages.flatMap(findHedges)),
      ...[...descend(root)].flatMap((node) => {
        const kind = STRUCTURE[node.type];
        return kind ? [{ kind, ...rangeOf(node) }] : [];
      }),
    ],
  };
}

interface Find extends Range {
  passage: Passage;
}

const textOf = ({ passage, start, end }: Find) => passage.text.slice(start, end);

function sentencesIn(passage: Passage): Find[] {
  return passage.kind === 'paragraph'
    ? sentencesOf(passage.text).map((range) => ({ passage, ...range }))
    : [];
}

function findHedges(passage: Passage): Find[] {
  return [...passage.text.matchAll(HEDGE)].map(({ index, 0: hedge }) => ({
    passage,
    start: index,
    end: index + hedge.length,
  }));
}

/** All that comes before the first words, list, table or code with something to say. */
function findPreamble(passages: Passage[]): Find[] {
  const found: Find[] = [];
  for (const passage of passages) {
    if (passage.kind === 'code' || passage.nested) break;
    for (const sentence of sentencesIn(passage)) {
      const length = fillerLength(textOf(sentence));
      if (length > 0) found.push({ ...sentence, end: sentence.start + length });
      if (sentence.start + length < sentence.end) return found;
    }
  }
  return found;
}

function fillerLength(sentence: string): number {
  const { opener, announcement } = PHRASES;
  let rest = sentence;
  while (opener.test(rest)) rest = rest.replace(opener, '');
  // The answer may follow in the same sentence, as in "Let me be direct: it is line 4."
  if (announcement.test(rest)) rest = /(?:[:;] |—| – )(.+)/.exec(rest)?.[1] ?? '';
  return sentence.length - rest.length;
}

/** Offers in the last paragraph, and in those before it for as long as each has one. */
function findOffers(passages: Passage[], preamble: Find[]): Find[] {
  const opens = ({ passage, end }: Find) =>
    preamble.some((find) => find.passage === passage && find.end === end);
  const found: Find[] = [];
  for (const passage of passages.toReversed()) {
    const offers = sentencesIn(passage).filter(
      (sentence) => PHRASES.offer.test(textOf(sentence)) && !opens(sentence),
    );
    // A list of options may follow the offer that introduces it.
    if (offers.length === 0 && !passage.nested) break;
    found.unshift(...offers);
  }
  return found;
}
