import { armsOf, type Plan } from '../experiment/plan.ts';
import { plural } from '../text.ts';
import { keptAmong, type Expectations, type Prospects } from './prospects.ts';

const FEWEST_PAIRS = 10;

/** A ladder takes as many pairs as its cap allows. */
export function ladderProspects(plan: Plan, { usd, kept }: Expectations): Prospects {
  const { baseline, limits } = plan;
  const arms = armsOf(plan).map(({ name }) => name);
  const pairUsd = arms.reduce((sum, arm) => sum + usd(arm), 0);
  const keptIn = keptAmong(kept, plan);
  const costOf = (pairs: number) => pairs * pairUsd - keptIn(pairs) * usd(baseline.name);
  let pairs = limits.max_pairs;
  while (pairs > 1 && costOf(pairs) > limits.max_cost_usd) pairs--;
  const wanted = Math.min(FEWEST_PAIRS, limits.max_pairs);
  return {
    paid: arms.map((arm) => pairs - (arm === baseline.name ? keptIn(pairs) : 0)),
    kept: keptIn(pairs),
    warnings:
      pairs < wanted
        ? [
            `The cap is likely to allow only ${plural(pairs, 'trial')} of each setting, which tells little. For ${wanted}, raise limits.max_cost_usd to about ${Math.ceil(costOf(wanted + 1))}.`,
          ]
        : [],
  };
}
