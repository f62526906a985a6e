import { bet, costScore, eValue, measured, type OutcomePair } from './evidence.ts';
import type { StudyTerms } from './terms.ts';

/** As shares of the baseline's cost. A bound is null where the pairs are too few to give one. */
export interface Saving {
  typical: number;
  low: number | null;
  high: number | null;
}

/** On each side, which makes a 90% interval. */
const THRESHOLD = 20;
/** Cost ratios are sought between 1/1000 and 1000. */
const WIDEST = Math.log(1000);

/**
 * The typical saving is the one at which the cost score averages 0. Its interval holds every saving that the
 * study's own bet could not reject, so unlike a bootstrap it stays honest though the study stopped early.
 */
export function savingOf(
  pairs: OutcomePair[],
  { stakes, cost_scale }: Pick<StudyTerms, 'stakes' | 'cost_scale'>,
): Saving | undefined {
  const costs = pairs.map((pair) => measured(pair, 'cost')).filter((cost) => cost !== undefined);
  const scoresAt = (ratio: number) =>
    costs.map(([baseline, candidate]) => costScore(ratio * baseline, candidate, cost_scale));
  const rejects = (scores: number[]) =>
    eValue(
      scores.reduce(
        (wealth, score) => bet(wealth, stakes, score),
        stakes.map(() => 1),
      ),
    ) >= THRESHOLD;

  const typical = savingWhere((ratio) => scoresAt(ratio).reduce((sum, score) => sum + score, 0) >= 0);
  if (typical === null) return undefined;
  return {
    typical,
    low: savingWhere((ratio) => rejects(scoresAt(ratio))),
    high: savingWhere((ratio) => !rejects(scoresAt(ratio).map((score) => -score))),
  };
}

/** One less the cost ratio from which `holds` is true. */
function savingWhere(holds: (ratio: number) => boolean): number | null {
  let [below, above] = [-WIDEST, WIDEST];
  if (holds(Math.exp(below)) || !holds(Math.exp(above))) return null;
  while (above - below > 1e-6) {
    const middle = (below + above) / 2;
    if (holds(Math.exp(middle))) above = middle;
    else below = middle;
  }
  return 1 - Math.exp(above);
}
