import type { Outcome, StudyTerms } from './terms.ts';

// Only + - * / decide anything here, so a study replays to the same bits on any engine.

const CONDITIONS = ['pass', 'solved', 'turns', 'cost'] as const;
export type Condition = (typeof CONDITIONS)[number];

export interface OutcomePair {
  baseline: Outcome;
  candidate: Outcome;
}

/** The claims that a study makes. */
export function conditionsOf({ turn_margin, solved_margin }: StudyTerms): Condition[] {
  const margins = { pass: 0, solved: solved_margin, turns: turn_margin, cost: 0 };
  return CONDITIONS.filter((condition) => margins[condition] !== undefined);
}

/** The `uncut` ones count the baseline's cut trials as passed, and `worthwhile` is `cost` for a worthwhile saving. */
type Bet = Condition | 'uncut' | 'uncut_solved' | 'worthwhile';

/** All that the pairs so far say about one candidate. */
export interface Tally {
  pairs: number;
  /** For each bet, one product for each stake. */
  wealth: Record<Bet, number[]>;
  /** Pairs that only the baseline passed, and that only the candidate passed. */
  losses: number;
  wins: number;
  restarted: number;
  baseline_passes: number;
  baseline_cuts: number;
  candidate_cuts: number;
  /** Pairs with both costs reported. */
  priced: number;
  /** These three leave out pairs with a value missing. */
  extra_turns: number;
  baseline_cost: number;
  candidate_cost: number;
}

/** `withheld`: the trials cannot be trusted to show anything about the candidate. */
export type Ending = 'switch' | 'futile' | 'inconclusive' | 'withheld';

/** The claim that made a test futile, or the reason that a switch is withheld. */
export type Cause = Condition | 'restarts' | 'cuts' | 'weak_baseline';

function byBet<Value>(value: (bet: Bet) => Value): Record<Bet, Value> {
  return {
    pass: value('pass'),
    solved: value('solved'),
    uncut_solved: value('uncut_solved'),
    turns: value('turns'),
    cost: value('cost'),
    uncut: value('uncut'),
    worthwhile: value('worthwhile'),
  };
}

const clip = (score: number) => Math.max(-1, Math.min(1, score));

/** Each score is at least -1, and has a mean of at most 0 when its claim is false. */
export function scoresOf(pair: OutcomePair, terms: StudyTerms): Record<Bet, number> {
  const { baseline, candidate } = pair;
  const { pass_margin, solved_margin = 0, turn_margin, min_saving, worthwhile_saving = min_saving } = terms;
  const [turns, costs] = [measured(pair, 'turns'), measured(pair, 'cost')];
  const gain = (passed: boolean) => Number(candidate.passed) - Number(passed);
  const against = (passed: boolean) => (gain(passed) + pass_margin) / (1 - pass_margin);
  const solved = (passed: boolean) =>
    (gain(passed) + solved_margin * Number(passed || candidate.passed)) / (1 - solved_margin);
  const passedOrCut = baseline.passed || baseline.cut === true;
  const saving = (share: number) =>
    costs ? costScore((1 - share) * costs[0], costs[1], terms.cost_scale) : -1;
  return {
    pass: against(baseline.passed),
    solved: solved(baseline.passed),
    uncut: against(passedOrCut),
    uncut_solved: solved(passedOrCut),
    turns: turns ? clip(((turn_margin ?? 0) - (turns[1] - turns[0])) / terms.turn_clip) : -1,
    cost: saving(min_saving),
    worthwhile: saving(worthwhile_saving),
  };
}

export function costScore(allowed: number, spent: number, scale: number): number {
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

export function addPair(tally: Tally, pair: OutcomePair, terms: StudyTerms): Tally {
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
export function measured(pair: OutcomePair, key: 'turns' | 'cost'): [number, number] | undefined {
  const [baseline, candidate] = [pair.baseline[key], pair.candidate[key]];
  return baseline === null || candidate === null ? undefined : [baseline, candidate];
}

/** The scores are clipped, so the plain totals must point the same way. */
export function savesInTotal({ baseline_cost, candidate_cost }: Tally, terms: StudyTerms): boolean {
  return terms.worthwhile_saving === undefined
    ? candidate_cost < (1 - terms.min_saving) * baseline_cost
    : baseline_cost > 0 && candidate_cost <= (1 - terms.worthwhile_saving) * baseline_cost;
}

/** Giving up is cheap, so a candidate can save in total and still cost more for each task that it solves. */
export function solvesForNoMore({
  baseline_cost,
  candidate_cost,
  baseline_passes,
  wins,
  losses,
}: Tally): boolean {
  return candidate_cost * baseline_passes <= baseline_cost * (baseline_passes + wins - losses);
}

/** The evidence on passes, had each trial of the baseline that a limit cut passed. */
export function evidenceWithoutCuts(tally: Tally, terms: StudyTerms): number {
  const { pass, uncut, uncut_solved } = evidenceOf(tally);
  if (!terms.allows_for_cuts) return pass;
  return terms.solved_margin === undefined ? uncut : Math.min(uncut, uncut_solved);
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
  const { futility, max_pairs, max_restarted_share, min_baseline_pass_rate: floor } = terms;
  const evidence = evidenceOf(tally);
  const conditions = conditionsOf(terms);
  const uncut = evidenceWithoutCuts(tally, terms);
  const baselineRate = tally.baseline_passes / pairs;
  const saves = savesInTotal(tally, terms);
  const isOpened = pairs >= terms.opening_pairs;
  const isShown =
    isOpened &&
    saves &&
    (!terms.never_dearer || solvesForNoMore(tally)) &&
    turnsAgree(tally, terms) &&
    conditions.every((name) => evidence[name] >= threshold);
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
