import * as z from 'zod';
import { InputError } from '../../errors.ts';
import { armsOf } from '../../experiment/plan.ts';
import { dollars, plural } from '../../text.ts';
import { keptAmong, type Expectations, type Prospects, type Rule, type Step } from '../rule.ts';
import { describe, lead, report } from './report.ts';
import {
  addPair,
  CompareTerms,
  lastPair,
  NO_TALLY,
  Tally,
  taskOfPair,
  trialsOfPair,
  type ComparePlan,
} from './tally.ts';
import { verdictOf } from './verdict.ts';

/** A ladder: several arms meet the same tasks within a budget, and none is approved. */
export const compare: Rule<unknown, CompareTerms, Tally> = {
  options: z.object({}),
  terms: CompareTerms,
  state: Tally,
  describesOnly: true,
  usesKeptTrials: true,
  comparesDollars: () => true,
  sharesBudget: true,
  fallback: 'INCONCLUSIVE',
  register({ draft }) {
    if (draft.tasks.length > 0) return { resamples: 1000 };
    throw new InputError({ problem: 'A ladder needs tasks.', remedy: 'List them under "tasks".' });
  },
  describe,
  forecast: (plan) => ({ maxTrials: plan.limits.max_pairs * armsOf(plan).length }),
  prospects,
  start: (plan) => stepFrom(plan, NO_TALLY),
  advance: (plan, tally, results) => stepFrom(plan, addPair(plan, tally, results)),
  ahead(plan, tally, count) {
    const pairs = Math.min(lastPair(plan, tally) - tally.pairs - 1, Math.ceil(count / armsOf(plan).length));
    return Array.from({ length: pairs }, (_, index) => trialsOfPair(plan, tally.pairs + 2 + index))
      .flat()
      .slice(0, count);
  },
  cutShort: (plan, tally) => (tally.pairs > 0 ? verdictOf(plan, tally) : undefined),
  outcomes: (_plan, trials) => trials,
  lead,
  report,
};

function stepFrom(plan: ComparePlan, tally: Tally): Step<Tally> {
  const { max_pairs, max_cost_usd } = plan.limits;
  if (tally.pairs >= lastPair(plan, tally)) return { verdict: verdictOf(plan, tally) };
  return {
    trials: trialsOfPair(plan, tally.pairs + 1),
    state: tally,
    progress: `task ${tally.pairs + 1} of at most ${max_pairs}: ${dollars(tally.spent_usd)} of ${dollars(max_cost_usd)} spent`,
  };
}

const FEWEST_PAIRS = 10;

function prospects(plan: ComparePlan, { usd, kept }: Expectations): Prospects {
  const { baseline, limits } = plan;
  const arms = armsOf(plan).map(({ name }) => name);
  const pairUsd = arms.reduce((sum, arm) => sum + usd(arm), 0);
  const keptIn = keptAmong(kept, limits.max_pairs, (pair) => taskOfPair(plan, pair));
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
