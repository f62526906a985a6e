import type { Block, Span } from '../../../report/document.ts';
import type { Exchange, TrialResult } from '../../../run/trial.ts';
import { plural } from '../../../text.ts';
import type { TrialOutput } from '../../rule.ts';
import { countsAsIn, countsOf } from '../counters.ts';
import { figure } from '../figures.ts';
import { analyseReply, SPAN_KINDS, type CountedSpan, type SpanKind } from '../measure.ts';
import type { FinishedPair } from '../schedule.ts';
import type { StylePlan } from '../terms.ts';

export function repliesSection(
  { terms }: StylePlan,
  pairs: FinishedPair[],
  trialOutput: TrialOutput,
): Block[] {
  const inOrder = (wanted: string) =>
    pairs.filter(({ kind }) => kind === wanted).sort((a, b) => a.index - b.index);
  const conversation = (title: string, pair: FinishedPair): Block => {
    const exchanges = new Map(
      [pair.baseline, pair.candidate].map((trial) => [trial, trialOutput.exchanges(trial)]),
    );
    const messages = pair.messages ?? [];
    return {
      details: `${title}: ${shorten(messages[0] ?? '')}`,
      blocks: messages.flatMap((message, n) => [
        { paragraph: [{ strong: messages.length > 1 ? `Turn ${n + 1}. ` : 'Prompt. ' }, message] },
        sideBySide(pair, (trial) => reply(trial, n + 1, exchanges.get(trial)?.[n], terms.counters_version)),
      ]),
    };
  };
  const situation = (index: number) => terms.prompts[index]?.situation?.replace('_', ' ') ?? 'prompt';
  return [
    { heading: 'Replies' },
    { paragraph: ['In report.html, open a prompt for its replies side by side. Marked: ', ...LEGEND] },
    ...inOrder('prompt').map((pair) => conversation(`${pair.index + 1}, ${situation(pair.index)}`, pair)),
    ...inOrder('sequence').map((pair) => conversation(`Sequence ${pair.index + 1}`, pair)),
  ];
}

function sideBySide({ baseline, candidate }: FinishedPair, blocksOf: (trial: TrialResult) => Block[]): Block {
  return { columns: [baseline, candidate].map((trial) => ({ title: trial.arm, blocks: blocksOf(trial) })) };
}

const COUNTER_OF: Partial<Record<SpanKind, string>> = {
  preamble: 'preamble_words',
  offer: 'closing_offers',
  hedge: 'hedges',
};

function reply(trial: TrialResult, turn: number, exchange: Exchange | undefined, version: number): Block[] {
  const counts = countsOf(trial, turn);
  const counted = Object.entries(counts ?? {}).filter(([, count]) => count > 0);
  const texts = exchange ? analyseReply(exchange) : [];
  // A mark must not show what the run did not count.
  const wasCounted = ({ kind }: CountedSpan) => countsAsIn(version, COUNTER_OF[kind] ?? '');
  return [
    ...texts.map(({ text, spans }) => ({ quote: markSpans(text, spans.filter(wasCounted)) })),
    counts
      ? {
          paragraph:
            counted.map(([name, count]) => `${name} ${figure(count)}`).join(', ') || plural(0, 'word'),
        }
      : { callout: `Left out. ${trial.reason ?? 'The model wrote no text.'}`, tone: 'warning' },
  ];
}

function shorten(text: string): string {
  return text.replace(/^(.{110}).{4,}$/su, '$1…');
}

/** Where spans overlap, the kind that comes later here shows. */
const LAYERS: SpanKind[] = ['list-item', 'header', 'preamble', 'offer', 'bold', 'hedge'];

const LEGEND: Span[] = SPAN_KINDS.flatMap((kind) => [{ mark: kind, kind }, ' ']);

/** A reply's Markdown, cut into plain and marked stretches. */
export function markSpans(text: string, spans: CountedSpan[]): Span[] {
  const kinds = Array.from<SpanKind | undefined>({ length: text.length });
  for (const layer of LAYERS) {
    for (const { kind, start, end } of spans.filter((span) => span.kind === layer)) {
      // Marking a whole item would hide all else, so its bullet or number stands for it.
      kinds.fill(kind, start, kind === 'list-item' ? start + text.slice(start, end).search(/\s|$/) : end);
    }
  }
  const starts = kinds.flatMap((kind, index) => (index === 0 || kind !== kinds[index - 1] ? [index] : []));
  return starts.map((start, n) => {
    const [kind, stretch] = [kinds[start], text.slice(start, starts[n + 1])];
    return kind ? { mark: stretch, kind } : stretch;
  });
}
