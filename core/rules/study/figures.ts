import type { Tally } from './evidence.ts';
import type { StudyTerms } from './terms.ts';

// What a reader decides from. No verdict depends on these, and they are rounded so that any engine agrees.

export interface ArmFigures {
  passed: number;
  pass_rate: number;
  /** Trials that failed by reaching a limit. */
  cut: number;
  /** In the study's cost measure, failed trials included. Null if nothing was solved or no cost was reported. */
  cost_per_solved: number | null;
}

export interface Interval {
  estimate: number;
  low: number;
  high: number;
}

export interface Figures {
  baseline: ArmFigures;
  candidate: ArmFigures;
  /** The candidate's pass rate less the baseline's, with its 90% interval. */
  pass_difference: Interval;
}

/** On each side, which makes a 90% interval. */
const THRESHOLD = 20;

export const rounded = (value: number) => Number(value.toPrecision(6));

/** For a tally of at least one pair. */
export function figuresOf(tally: Tally, terms: StudyTerms): Figures {
  const { pairs, priced, baseline_passes, wins, losses } = tally;
  const arm = (passed: number, cost: number, cut: number) => ({
    passed,
    pass_rate: rounded(passed / pairs),
    cut,
    cost_per_solved: costPerSolved(priced > 0 ? cost / priced : null, passed / pairs),
  });
  return {
    baseline: arm(baseline_passes, tally.baseline_cost, tally.baseline_cuts),
    candidate: arm(baseline_passes + wins - losses, tally.candidate_cost, tally.candidate_cuts),
    pass_difference: passDifference(tally, terms.stakes),
  };
}

/** Giving up is cheap, so the cost of a trial alone flatters a weak arm. */
export function costPerSolved(meanCost: number | null, passRate: number): number | null {
  return meanCost === null || passRate === 0 ? null : rounded(meanCost / passRate);
}

/** Holds each difference that the study's own bet on passes could not reject, so it is valid however the study stopped. */
export function passDifference(
  { pairs, wins, losses }: Pick<Tally, 'pairs' | 'wins' | 'losses'>,
  stakes: number[],
): Interval {
  const ties = pairs - wins - losses;
  return {
    estimate: rounded((wins - losses) / pairs),
    low: rounded(lowestDifference([losses, ties, wins], stakes)),
    high: rounded(-lowestDifference([wins, ties, losses], stakes)),
  };
}

/** `counts` are those of the pairs that differ by -1, 0 and 1. */
function lowestDifference(counts: number[], stakes: number[]): number {
  const logWealth = (stake: number, difference: number) =>
    counts.reduce(
      (sum, count, index) => sum + count * Math.log1p((stake * (index - 1 - difference)) / (1 + difference)),
      0,
    );
  let [rejected, held] = [-1, 1];
  while (held - rejected > 1e-7) {
    const middle = (rejected + held) / 2;
    const wealth = stakes.reduce((sum, stake) => sum + Math.exp(logWealth(stake, middle)), 0);
    if (wealth / stakes.length >= THRESHOLD) rejected = middle;
    else held = middle;
  }
  return rejected;
}
