import type { Block } from '../../../report/document.ts';
import { plural } from '../../../text.ts';
import type { Exchange, TrialResult } from '../../../trial.ts';
import type { Exhibits } from '../../rule.ts';
import { countsOf } from '../counters.ts';
import { figure } from '../figures.ts';
import { analyseReply } from '../measure.ts';
import type { FinishedPair } from '../schedule.ts';
import type { StylePlan } from '../terms.ts';
import { LEGEND, markSpans } from './marking.ts';

export function repliesSection({ terms }: StylePlan, pairs: FinishedPair[], exhibits: Exhibits): Block[] {
  const inOrder = (wanted: string) =>
    pairs.filter(({ kind }) => kind === wanted).sort((a, b) => a.index - b.index);
  const conversation = (title: string, pair: FinishedPair): Block => {
    const exchanges = new Map(
      [pair.baseline, pair.candidate].map((trial) => [trial, exhibits.exchanges(trial.label)]),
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

function reply(trial: TrialResult, turn: number, exchange: Exchange | undefined, version: number): Block[] {
  const counts = countsOf(trial, turn);
  const counted = Object.entries(counts ?? {}).filter(([, count]) => count > 0);
  const texts = exchange ? analyseReply(exchange, version) : [];
  return [
    ...texts.map(({ text, spans }) => ({ quote: markSpans(text, spans) })),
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
