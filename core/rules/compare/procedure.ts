import * as z from 'zod';
import type { Plan } from '../../experiment/plan.ts';
import { seededRandom } from '../../random.ts';
import { wasCut, type TrialResult } from '../../run/trial.ts';
import { dollars } from '../../text.ts';
import type { Procedure, PublicPlan } from '../rule.ts';

export const CompareTerms = z.object({ resamples: z.number().int().positive() });
export type CompareTerms = z.infer<typeof CompareTerms>;
export type ComparePlan = Plan<CompareTerms>;

/** One arm's trials of one task. `usd` is the sum over the `priced` ones, whose cost was reported. */
export type Sums = Record<'passed' | 'cut' | 'priced' | 'usd', number>;
export const NO_SUMS: Sums = { passed: 0, cut: 0, priced: 0, usd: 0 };

/** All that a ladder has seen. */
export interface Tally {
  pairs: number;
  /** What this run paid: in all, and for its dearest pair. */
  spent_usd: number;
  dearest_usd: number;
  /** In the order in which they were first met, each with the arms in the plan's order. */
  tasks: { name: string; trials: number; arms: Sums[] }[];
}

const NO_TALLY: Tally = { pairs: 0, spent_usd: 0, dearest_usd: 0, tasks: [] };

export const compareProcedure: Procedure<CompareTerms, Tally> = {
  publicTerms: CompareTerms,
  // The suite is visited in freshly shuffled rounds.
  taskOf({ tasks, seed, limits }, pair) {
    if (pair > limits.max_pairs) return undefined;
    return seededRandom(seed, 'round', Math.floor((pair - 1) / tasks.length)).shuffle(tasks)[
      (pair - 1) % tasks.length
    ]?.name;
  },
  start: () => NO_TALLY,
  *pairsDue(plan, tally) {
    const names = [plan.baseline, ...plan.candidates].map(({ name }) => name);
    // A later trial may read the cache that an earlier one paid for, so the order of the arms is drawn too.
    for (let number = tally.pairs + 1; number <= lastPair(plan, tally); number++)
      yield { number, arms: seededRandom(plan.seed, 'order', number).shuffle(names) };
  },
  fold: addPair,
  progress: (plan, tally) => ({
    text: `task ${tally.pairs + 1} of at most ${plan.limits.max_pairs}: ${dollars(tally.spent_usd)} of ${dollars(plan.limits.max_cost_usd)} spent`,
    pairsLeft: lastPair(plan, tally) - tally.pairs,
  }),
};

/** Counts the next pair, if `results` has all of its trials. */
function addPair(plan: PublicPlan, tally: Tally, results: TrialResult[]): Tally {
  const arms = [plan.baseline, ...plan.candidates];
  const trials = arms.flatMap(
    ({ name }) => results.find(({ arm, pair }) => arm === name && pair === tally.pairs + 1) ?? [],
  );
  const name = trials[0]?.task;
  if (name === undefined || trials.length < arms.length) return tally;

  const before = tally.tasks.find((task) => task.name === name);
  const after = {
    name,
    trials: (before?.trials ?? 0) + 1,
    arms: trials.map((trial, index) => {
      const { passed, cut, priced, usd } = before?.arms[index] ?? NO_SUMS;
      return {
        passed: passed + Number(trial.passed),
        cut: cut + Number(wasCut(trial)),
        priced: priced + Number(trial.cost_estimate_usd !== null),
        usd: usd + (trial.cost_estimate_usd ?? 0),
      };
    }),
  };
  const paid = trials
    .flatMap((trial) => (trial.kept_from ? [] : [trial, ...trial.set_aside]))
    .reduce((sum, { cost_estimate_usd }) => sum + (cost_estimate_usd ?? 0), 0);
  return {
    pairs: tally.pairs + 1,
    spent_usd: tally.spent_usd + paid,
    dearest_usd: Math.max(tally.dearest_usd, paid),
    tasks: before ? tally.tasks.map((task) => (task === before ? after : task)) : [...tally.tasks, after],
  };
}

/** The last pair that fits the limits, if none is dearer than the dearest so far. */
export function lastPair({ limits }: PublicPlan, { pairs, spent_usd, dearest_usd }: Tally): number {
  const affordable = Math.max(0, Math.floor((limits.max_cost_usd - spent_usd) / dearest_usd));
  return Math.min(limits.max_pairs, pairs + affordable);
}

/** The tally that a run ended on. Trials of an incomplete pair, or past the end, count for nothing. */
export function tallyOf(plan: ComparePlan, trials: TrialResult[]): Tally {
  let tally = NO_TALLY;
  while (tally.pairs < lastPair(plan, tally)) {
    const next = addPair(plan, tally, trials);
    if (next === tally) break;
    tally = next;
  }
  return tally;
}
