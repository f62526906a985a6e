import * as z from 'zod';
import type { TrialResult } from '../../run/trial.ts';
import { Counter, countsOf, perCounter } from './counters.ts';
import { finishedPairs, type FinishedPair } from './schedule.ts';
import { include, Moments, momentsOf, NO_VALUES } from './statistics.ts';
import { bandOf, type StylePlan, type Terms } from './terms.ts';

/** Of so many pairs, how many each arm completed. */
const Tally = z.object({ pairs: z.number(), baseline: z.number(), candidate: z.number() });
type Tally = z.infer<typeof Tally>;

/** The rule's state: running sums, whose size does not grow with the prompts. Differences are candidate less baseline. */
export const Evidence = z.object({
  prompt: Tally,
  sequence: Tally,
  task: Tally,
  counters: z.record(Counter, z.object({ baseline: Moments, difference: Moments })),
  /** From a line through each sequence's differences: its value at turn 1, and its change by the last turn. */
  drift: z.record(Counter, z.object({ baseline: Moments, opening: Moments, difference: Moments })),
});
export type Evidence = z.infer<typeof Evidence>;

const NO_PAIRS: Tally = { pairs: 0, baseline: 0, candidate: 0 };

const NO_EVIDENCE: Evidence = {
  prompt: NO_PAIRS,
  sequence: NO_PAIRS,
  task: NO_PAIRS,
  counters: perCounter(() => ({ baseline: NO_VALUES, difference: NO_VALUES })),
  drift: perCounter(() => ({ baseline: NO_VALUES, opening: NO_VALUES, difference: NO_VALUES })),
};

export const pairsSeen = ({ prompt, sequence, task }: Evidence) => prompt.pairs + sequence.pairs + task.pairs;

/** Prompts that lack a reply from either arm. */
export const promptsLost = ({ prompt, counters }: Evidence) => prompt.pairs - counters.words.difference.n;

/** Adds the finished pairs among `trials`. */
export function gather(plan: StylePlan, trials: TrialResult[], earlier = NO_EVIDENCE): Evidence {
  return finishedPairs(plan, trials).reduce((evidence, pair) => addPair(plan.terms, evidence, pair), earlier);
}

function addPair(terms: Terms, evidence: Evidence, pair: FinishedPair): Evidence {
  const completed = (role: 'baseline' | 'candidate') =>
    Number(pair[role].passed && (pair.messages ?? []).every((_, n) => countsOf(pair[role], n + 1)));
  const tally = evidence[pair.kind];
  const next = {
    ...evidence,
    [pair.kind]: {
      pairs: tally.pairs + 1,
      baseline: tally.baseline + completed('baseline'),
      candidate: tally.candidate + completed('candidate'),
    },
  };
  if (pair.kind === 'prompt')
    next.counters = perCounter((c) => addPrompt(evidence.counters[c], turnsOf(pair, c)));
  if (pair.kind === 'sequence')
    next.drift = perCounter((c) => addSequence(evidence.drift[c], scaledTurnsOf(terms, pair, c)));
  return next;
}

export interface TurnCounts {
  turn: number;
  baseline: number;
  difference: number;
}

/** A counter at each turn of a pair where both arms have it. */
function turnsOf(pair: FinishedPair, counter: Counter): TurnCounts[] {
  return (pair.messages ?? []).flatMap((_, index) => {
    const turn = index + 1;
    const [baseline, candidate] = [pair.baseline, pair.candidate].map(
      (arm) => countsOf(arm, turn)?.[counter],
    );
    return baseline === undefined || candidate === undefined
      ? []
      : [{ turn, baseline, difference: candidate - baseline }];
  });
}

/**
 * Each turn's difference, rescaled to a reply of the sequence's mean size. Otherwise the longest answers would
 * set the line, and a steady 50% cut would seem to fade whenever both arms grew briefer.
 */
export function scaledTurnsOf(terms: Terms, pair: FinishedPair, counter: Counter): TurnCounts[] {
  const turns = turnsOf(pair, counter);
  const size = ({ baseline, difference }: TurnCounts) => baseline + difference / 2;
  const usualBand = bandOf(terms, counter, momentsOf(turns.map(size)).mean);
  return turns.map((turn) => ({
    ...turn,
    difference: turn.difference && (turn.difference * usualBand) / bandOf(terms, counter, size(turn)),
  }));
}

type PromptSums = Evidence['counters'][Counter];
type DriftSums = Evidence['drift'][Counter];

function addPrompt(sums: PromptSums, [reply]: TurnCounts[]): PromptSums {
  if (!reply) return sums;
  return {
    baseline: include(sums.baseline, reply.baseline),
    difference: include(sums.difference, reply.difference),
  };
}

/** Turns of one conversation are not independent, so each sequence gives one value, by least squares. */
function addSequence(sums: DriftSums, turns: TurnCounts[]): DriftSums {
  if (turns.length < 2) return sums;
  const column = (key: keyof TurnCounts) => momentsOf(turns.map((counts) => counts[key]));
  const x = column('turn');
  const slope =
    turns.reduce((total, { turn, difference }) => total + (turn - x.mean) * difference, 0) / x.squares;
  const last = Math.max(...turns.map(({ turn }) => turn));
  return {
    baseline: include(sums.baseline, column('baseline').mean),
    opening: include(sums.opening, column('difference').mean - slope * (x.mean - 1)),
    difference: include(sums.difference, slope * (last - 1)),
  };
}
