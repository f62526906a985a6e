import type { OutcomePair } from './evidence.ts';
import { taskOfPair } from './procedure.ts';
import type { Test } from './sequence.ts';
import type { Observation, StudyPlan } from './terms.ts';

export interface CountedPair extends OutcomePair {
  number: number;
  task: string;
}

/** The pairs that one candidate's test counted, in order. */
export function pairsOf(plan: StudyPlan, observations: Observation[], test: Test): CountedPair[] {
  const byPair = (name: string) =>
    new Map(observations.filter(({ arm }) => arm === name).map((seen) => [seen.pair, seen]));
  const baselines = byPair(plan.baseline.name);
  return [...byPair(test.candidate)].flatMap(([number, candidate]) => {
    const baseline = baselines.get(number);
    return baseline && number <= test.tally.pairs
      ? [{ number, task: taskOfPair(plan, number), baseline, candidate }]
      : [];
  });
}
