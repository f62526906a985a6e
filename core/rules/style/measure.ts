import type { Exchange } from '../../trial.ts';
import { measureKey, type Counts } from './counters.ts';
import { analyseText, type SpanKind, type TextAnalysis } from './text/spans.ts';

const EDITING_TOOLS = new Set(['Edit', 'MultiEdit', 'NotebookEdit', 'Write']);

/** Every text block that the user would have read, narration between tool calls included. */
export function analyseReply({ texts }: Exchange): (TextAnalysis & { text: string })[] {
  return texts
    .filter((text) => text.trim() !== '')
    .map((text, n, all) => ({ text, ...analyseText(text, n === all.length - 1) }));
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

export function measureConversation(exchanges: Exchange[]): Record<string, number> {
  return Object.fromEntries(
    exchanges.flatMap((exchange, index) =>
      Object.entries(countReply(exchange) ?? {}).map(([name, count]) => [measureKey(name, index + 1), count]),
    ),
  );
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
