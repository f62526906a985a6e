import * as z from 'zod';
import type { Outcome, StudyTerms } from './terms.ts';

// Only + - * / decide anything here, so a study replays to the same bits on any engine.

const CONDITIONS = ['pass', 'turns', 'cost'] as const;
export type Condition = (typeof CONDITIONS)[number];

export interface Pair {
  baseline: Outcome;
  candidate: Outcome;
}

/** The claims that a study makes. */
export function conditionsOf({ turn_margin }: StudyTerms): Condition[] {
  return CONDITIONS.filter((condition) => condition !== 'turns' || turn_margin !== undefined);
}

/** `uncut` is `pass` had the baseline's cut trials passed, and `worthwhile` is `cost` for a worthwhile saving. */
type Bet = Condition | 'uncut' | 'worthwhile';

// The defaults let a run that an earlier release began read its stored state. Its terms use none of those values.
const Wealth = z.array(z.number()).default([1]);
const Count = z.number().default(0);

/** All that the pairs so far say about one candidate. */
export const Tally = z.object({
  pairs: z.number(),
  /** For each bet, one product for each stake. */
  wealth: z.object({ pass: Wealth, turns: Wealth, cost: Wealth, uncut: Wealth, worthwhile: Wealth }),
  /** Pairs that only the baseline passed, and that only the candidate passed. */
  losses: z.number(),
  wins: z.number(),
  restarted: z.number(),
  baseline_passes: Count,
  baseline_cuts: Count,
  candidate_cuts: Count,
  /** Pairs with both costs reported. */
  priced: Count,
  /** These three leave out pairs with a value missing. */
  extra_turns: z.number(),
  baseline_cost: z.number(),
  candidate_cost: z.number(),
});
export type Tally = z.infer<typeof Tally>;

/** `withheld`: the trials cannot be trusted to show anything about the candidate. */
export const Ending = z.enum(['switch', 'futile', 'inconclusive', 'withheld']);
export type Ending = z.infer<typeof Ending>;

/** The claim that made a test futile, or the reason that a switch is withheld. */
export type Cause = Condition | 'restarts' | 'cuts' | 'weak_baseline';

function byBet<Value>(value: (bet: Bet) => Value): Record<Bet, Value> {
  return {
    pass: value('pass'),
    turns: value('turns'),
    cost: value('cost'),
    uncut: value('uncut'),
    worthwhile: value('worthwhile'),
  };
}

const clip = (score: number) => Math.max(-1, Math.min(1, score));

/** Each score is at least -1, and has a mean of at most 0 when its claim is false. */
export function scoresOf(pair: Pair, terms: StudyTerms): Record<Bet, number> {
  const { baseline, candidate } = pair;
  const { pass_margin, turn_margin, min_saving, worthwhile_saving = min_saving } = terms;
  const [turns, costs] = [measured(pair, 'turns'), measured(pair, 'cost')];
  const against = (passed: boolean) =>
    (Number(candidate.passed) - Number(passed) + pass_margin) / (1 - pass_margin);
  const saving = (share: number) =>
    costs ? costScore((1 - share) * costs[0], costs[1], terms.cost_scale) : -1;
  return {
    pass: against(baseline.passed),
    uncut: against(baseline.passed || baseline.cut === true),
    turns: turns ? clip(((turn_margin ?? 0) - (turns[1] - turns[0])) / terms.turn_clip) : -1,
    cost: saving(min_saving),
    worthwhile: saving(worthwhile_saving),
  };
}

export function costScore(allowed: number, spent: number, scale = 3): number {
  return allowed + spent === 0 ? 0 : clip((scale * (allowed - spent)) / (allowed + spent));
}

/** A long study can outgrow a double, and JSON has no infinity. Giving wealth away never harms the guarantee. */
const MAX_WEALTH = 1e300;

export function bet(wealth: number[], stakes: number[], score: number): number[] {
  return stakes.map((stake, index) => Math.min(MAX_WEALTH, (wealth[index] ?? 1) * (1 + stake * score)));
}

export function eValue(wealth: number[]): number {
  return wealth.reduce((sum, product) => sum + product, 0) / wealth.length;
}

export function evidenceOf({ wealth }: Tally): Record<Bet, number> {
  return byBet((name) => eValue(wealth[name]));
}

export function emptyTally({ stakes }: StudyTerms): Tally {
  const wealth = byBet(() => stakes.map(() => 1));
  return {
    pairs: 0,
    wealth,
    losses: 0,
    wins: 0,
    restarted: 0,
    baseline_passes: 0,
    baseline_cuts: 0,
    candidate_cuts: 0,
    priced: 0,
    extra_turns: 0,
    baseline_cost: 0,
    candidate_cost: 0,
  };
}

export function addPair(tally: Tally, pair: Pair, terms: StudyTerms): Tally {
  const { baseline, candidate } = pair;
  const scores = scoresOf(pair, terms);
  const [baselineTurns, candidateTurns] = measured(pair, 'turns') ?? [0, 0];
  const costs = measured(pair, 'cost');
  const [baselineCost, candidateCost] = costs ?? [0, 0];
  return {
    pairs: tally.pairs + 1,
    wealth: byBet((name) => bet(tally.wealth[name], terms.stakes, scores[name])),
    losses: tally.losses + Number(baseline.passed && !candidate.passed),
    wins: tally.wins + Number(candidate.passed && !baseline.passed),
    restarted: tally.restarted + Number(candidate.restarted),
    baseline_passes: tally.baseline_passes + Number(baseline.passed),
    baseline_cuts: tally.baseline_cuts + Number(baseline.cut === true),
    candidate_cuts: tally.candidate_cuts + Number(candidate.cut === true),
    priced: tally.priced + Number(costs !== undefined),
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
export function savesInTotal({ baseline_cost, candidate_cost }: Tally, terms: StudyTerms): boolean {
  return terms.worthwhile_saving === undefined
    ? candidate_cost < (1 - terms.min_saving) * baseline_cost
    : baseline_cost > 0 && candidate_cost <= (1 - terms.worthwhile_saving) * baseline_cost;
}

export function turnsAgree({ extra_turns, pairs }: Tally, { turn_margin }: StudyTerms): boolean {
  return turn_margin === undefined || extra_turns <= turn_margin * pairs;
}

/** How a test ends with these pairs, and why. Null while it goes on. */
export function conclusionOf(
  tally: Tally,
  terms: StudyTerms,
  threshold: number,
): { ending: Ending; cause: Cause | null } | null {
  const { pairs, restarted } = tally;
  const { futility, max_pairs, max_restarted_share, min_baseline_pass_rate: floor = 0 } = terms;
  const evidence = evidenceOf(tally);
  const conditions = conditionsOf(terms);
  const uncut = terms.allows_for_cuts ? evidence.uncut : evidence.pass;
  const baselineRate = tally.baseline_passes / pairs;
  const saves = savesInTotal(tally, terms);
  const isOpened = pairs >= terms.opening_pairs;
  const isShown =
    isOpened && saves && turnsAgree(tally, terms) && conditions.every((name) => evidence[name] >= threshold);
  const withheld = (cause: Cause) => ({ ending: 'withheld' as const, cause });

  if (isShown && uncut >= threshold && baselineRate >= floor) {
    if (restarted / pairs <= max_restarted_share) return { ending: 'switch', cause: null };
    // Otherwise more pairs can still bring the share down.
    if (restarted / max_pairs > max_restarted_share) return withheld('restarts');
  }
  const hopeless = conditions.find((name) =>
    name === 'cost' && terms.worthwhile_saving !== undefined
      ? evidence.worthwhile <= futility && !saves
      : evidence[name] <= futility,
  );
  if (hopeless) return { ending: 'futile', cause: hopeless };
  // These two end a test early only to spare the pairs of one that can hardly switch any more.
  if (uncut <= futility) return withheld('cuts');
  if (isOpened && baselineRate < floor / 2) return withheld('weak_baseline');
  if (pairs < max_pairs) return null;
  if (isShown && uncut < threshold) return withheld('cuts');
  if (isShown && baselineRate < floor) return withheld('weak_baseline');
  return { ending: 'inconclusive', cause: null };
}
