import type { Exchange } from '../../run/trial.ts';
import { COUNTERS_VERSION, measureKey, type Counts } from './counters.ts';
import { PHRASES_2 } from './text/phrases-2.ts';
import { PHRASES } from './text/phrases.ts';
import { analyseText, type SpanKind, type TextAnalysis } from './text/spans.ts';

const EDITING_TOOLS = new Set(['Edit', 'MultiEdit', 'NotebookEdit', 'Write']);

/** A run is counted from first to last by the version that it was registered under. */
export const PHRASES_BY_VERSION = new Map([
  [2, PHRASES_2],
  [COUNTERS_VERSION, PHRASES],
]);

/** Every text block that the user would have read, narration between tool calls included. */
export function analyseReply({ texts }: Exchange, version: number): (TextAnalysis & { text: string })[] {
  return texts
    .filter((text) => text.trim() !== '')
    .map((text, n, all) => ({
      text,
      ...analyseText(text, n === all.length - 1, PHRASES_BY_VERSION.get(version)),
    }));
}

export function countReply(exchange: Exchange, version = COUNTERS_VERSION): Counts | undefined {
  const blocks = analyseReply(exchange, version);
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

export function measureConversation(
  exchanges: Exchange[],
  version = COUNTERS_VERSION,
): Record<string, number> {
  return Object.fromEntries(
    exchanges.flatMap((exchange, index) =>
      Object.entries(countReply(exchange, version) ?? {}).map(([name, count]) => [
        measureKey(name, index + 1),
        count,
      ]),
    ),
  );
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
