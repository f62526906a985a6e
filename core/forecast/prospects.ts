import type { Plan } from '../experiment/plan.ts';
import { procedureOf } from '../rules/procedures.ts';

/** What a user's earlier trials, or else published ones, suggest of a run's. */
export interface Expectations {
  /** The cost of one trial. */
  usd: (arm: string) => number;
  /** As a share of the baseline's cost. */
  saving: (candidate: string) => number;
  /** The share of pairs in which just one of two equally good arms passes. */
  disagreement: number;
  /** How many baseline trials are kept from earlier runs, by task. */
  kept: Record<string, number>;
}

/** What a run is likely to take, where that depends on how its trials go or on what they cost. */
export interface Prospects {
  /** The likely number of paid trials of each arm, the baseline first. */
  paid: number[];
  kept: number;
  /** For a rule that seeks a verdict: the chance of one within the caps, and the cap on cost that would seldom stop it. */
  answer?: { chance: number; chanceOfSwitch: number; fittingCapUsd: number };
  warnings: string[];
}

/** How many of a run's first baseline trials would be kept ones. An extension has `pairsDone` behind it. */
export function keptAmong(kept: Expectations['kept'], whole: Plan, pairsDone = 0) {
  const { procedure, plan } = procedureOf(whole);
  const left = new Map(Object.entries(kept));
  const all = Object.values(kept).reduce((sum, count) => sum + count, 0);
  const used = [0];
  for (let pair = pairsDone + 1, count = 0; count < all; pair++) {
    const task = procedure.taskOf(plan, pair);
    if (task === undefined) break;
    const available = left.get(task) ?? 0;
    left.set(task, available - 1);
    used.push((count += Number(available > 0)));
  }
  return (pairs: number) => used[Math.min(pairs, used.length - 1)] ?? 0;
}
