import * as z from 'zod';
import { armsOf, type Plan } from '../../experiment/plan.ts';
import { seededRandom } from '../../random.ts';
import { wasCut, type TrialResult, type TrialSpec } from '../../run/trial.ts';
import { numberedTrial } from '../rule.ts';

export const CompareTerms = z.object({ resamples: z.number().int().positive() });
export type CompareTerms = z.infer<typeof CompareTerms>;
export type ComparePlan = Plan<CompareTerms>;

/** One arm's trials of one task. `usd` is the sum over the `priced` ones, whose cost was reported. */
const Sums = z.object({ passed: z.number(), cut: z.number(), priced: z.number(), usd: z.number() });
export type Sums = z.infer<typeof Sums>;
export const NO_SUMS: Sums = { passed: 0, cut: 0, priced: 0, usd: 0 };

const TaskTally = z.object({ name: z.string(), trials: z.number(), arms: z.array(Sums) });
type TaskTally = z.infer<typeof TaskTally>;

/** All that a ladder has seen. Here a "pair" is one trial of every arm on one task. */
export const Tally = z.object({
  pairs: z.number(),
  /** What this run paid: in all, and for its dearest pair. */
  spent_usd: z.number(),
  dearest_usd: z.number(),
  /** In the order in which they were first met, each with the arms in the plan's order. */
  tasks: z.array(TaskTally),
});
export type Tally = z.infer<typeof Tally>;
export const NO_TALLY: Tally = { pairs: 0, spent_usd: 0, dearest_usd: 0, tasks: [] };

/** The suite is visited in freshly shuffled rounds. */
export function taskOfPair({ tasks, seed }: ComparePlan, pair: number): string {
  const round = seededRandom(seed, 'round', Math.floor((pair - 1) / tasks.length)).shuffle(tasks);
  const task = round[(pair - 1) % tasks.length];
  if (!task) throw new RangeError('A ladder has at least one task.');
  return task.name;
}

/** A later trial may read the cache that an earlier one paid for, so the order of the arms is drawn too. */
export function trialsOfPair(plan: ComparePlan, pair: number): TrialSpec[] {
  const arms = seededRandom(plan.seed, 'order', pair).shuffle(armsOf(plan));
  const task = taskOfPair(plan, pair);
  return arms.map(({ name }, index) =>
    numberedTrial((pair - 1) * arms.length + index + 1, { pair, arm: name, task }),
  );
}

/** Counts the next pair, if `results` has all of its trials. */
export function addPair(plan: ComparePlan, tally: Tally, results: TrialResult[]): Tally {
  const arms = armsOf(plan);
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
export function lastPair({ limits }: ComparePlan, { pairs, spent_usd, dearest_usd }: Tally): number {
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
