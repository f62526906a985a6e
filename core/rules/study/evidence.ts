import * as z from 'zod';
import type { Outcome, StudyTerms } from './terms.ts';

// Only + - * / decide anything here, so a study replays to the same bits on any engine.

export const CONDITIONS = ['pass', 'turns', 'cost'] as const;
export type Condition = (typeof CONDITIONS)[number];

export interface Pair {
  baseline: Outcome;
  candidate: Outcome;
}

const Wealth = z.array(z.number());

/** All that the pairs so far say about one candidate. */
export const Tally = z.object({
  pairs: z.number(),
  /** For each condition, one product for each stake. */
  wealth: z.object({ pass: Wealth, turns: Wealth, cost: Wealth }),
  /** Pairs that only the baseline passed, and that only the candidate passed. */
  losses: z.number(),
  wins: z.number(),
  restarted: z.number(),
  /** These three leave out pairs with a value missing. */
  extra_turns: z.number(),
  baseline_cost: z.number(),
  candidate_cost: z.number(),
});
export type Tally = z.infer<typeof Tally>;

/** `withheld`: the evidence sufficed, but too many of the candidate's trials had a second chance. */
export const Ending = z.enum(['switch', 'futile', 'inconclusive', 'withheld']);
export type Ending = z.infer<typeof Ending>;

export function byCondition<Value>(value: (condition: Condition) => Value): Record<Condition, Value> {
  return { pass: value('pass'), turns: value('turns'), cost: value('cost') };
}

const clip = (score: number) => Math.max(-1, Math.min(1, score));

/** Each score is at least -1, and has a mean of at most 0 when its condition is false. */
export function scoresOf({ baseline, candidate }: Pair, terms: StudyTerms): Record<Condition, number> {
  return {
    pass: (Number(candidate.passed) - Number(baseline.passed) + terms.pass_margin) / (1 - terms.pass_margin),
    turns:
      baseline.turns === null || candidate.turns === null
        ? -1
        : clip((terms.turn_margin - (candidate.turns - baseline.turns)) / terms.turn_clip),
    cost:
      baseline.cost === null || candidate.cost === null
        ? -1
        : costScore((1 - terms.min_saving) * baseline.cost, candidate.cost),
  };
}

export function costScore(allowed: number, spent: number): number {
  return allowed + spent === 0 ? 0 : clip((3 * (allowed - spent)) / (allowed + spent));
}

/** A long study can outgrow a double, and JSON has no infinity. Giving wealth away never harms the guarantee. */
const MAX_WEALTH = 1e300;

export function bet(wealth: number[], stakes: number[], score: number): number[] {
  return stakes.map((stake, index) => Math.min(MAX_WEALTH, (wealth[index] ?? 1) * (1 + stake * score)));
}

export function eValue(wealth: number[]): number {
  return wealth.reduce((sum, product) => sum + product, 0) / wealth.length;
}

export function evidenceOf({ wealth }: Tally): Record<Condition, number> {
  return byCondition((condition) => eValue(wealth[condition]));
}

export function emptyTally({ stakes }: StudyTerms): Tally {
  const wealth = byCondition(() => stakes.map(() => 1));
  return {
    pairs: 0,
    wealth,
    losses: 0,
    wins: 0,
    restarted: 0,
    extra_turns: 0,
    baseline_cost: 0,
    candidate_cost: 0,
  };
}

export function addPair(tally: Tally, pair: Pair, terms: StudyTerms): Tally {
  const { baseline, candidate } = pair;
  const scores = scoresOf(pair, terms);
  const [baselineTurns, candidateTurns] = measured(pair, 'turns') ?? [0, 0];
  const [baselineCost, candidateCost] = measured(pair, 'cost') ?? [0, 0];
  return {
    pairs: tally.pairs + 1,
    wealth: byCondition((condition) => bet(tally.wealth[condition], terms.stakes, scores[condition])),
    losses: tally.losses + Number(baseline.passed && !candidate.passed),
    wins: tally.wins + Number(candidate.passed && !baseline.passed),
    restarted: tally.restarted + Number(candidate.restarted),
    extra_turns: tally.extra_turns + candidateTurns - baselineTurns,
    baseline_cost: tally.baseline_cost + baselineCost,
    candidate_cost: tally.candidate_cost + candidateCost,
  };
}

/** The baseline's value and the candidate's, if both exist. */
export function measured(pair: Pair, key: 'turns' | 'cost'): [number, number] | undefined {
  const [baseline, candidate] = [pair.baseline[key], pair.candidate[key]];
  return baseline === null || candidate === null ? undefined : [baseline, candidate];
}

/** The scores are clipped, so the plain totals must point the same way. */
export function totalsAgree(tally: Tally, terms: StudyTerms): boolean {
  return (
    tally.extra_turns <= terms.turn_margin * tally.pairs &&
    tally.candidate_cost < (1 - terms.min_saving) * tally.baseline_cost
  );
}

/** Null while the test goes on. */
export function endingOf(tally: Tally, terms: StudyTerms, threshold: number): Ending | null {
  const weakest = Math.min(...Object.values(evidenceOf(tally)));
  if (tally.pairs >= terms.opening_pairs && weakest >= threshold && totalsAgree(tally, terms)) {
    if (tally.restarted / tally.pairs <= terms.max_restarted_share) return 'switch';
    // Otherwise more pairs can still bring the share down.
    if (tally.restarted / terms.max_pairs > terms.max_restarted_share) return 'withheld';
  }
  if (weakest <= terms.futility) return 'futile';
  return tally.pairs >= terms.max_pairs ? 'inconclusive' : null;
}
