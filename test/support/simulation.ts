import { normal, seededRandom } from '../../core/random.ts';
import type { World } from './studies.ts';

/** A model of two arms on ten tasks whose difficulty spreads over ±2 logits. It describes no real model. */
export interface Scenario {
  /** Mean pass rates of the baseline and the candidate. */
  rates: [number, number];
  extraTurns?: number;
  turnSd?: number;
  costRatio?: number;
}

export const TASK_COUNT = 10;
const COST_LOG_SD = 0.25;

export function simulate(
  { rates, extraTurns = 0, turnSd = 1, costRatio = 0.7 }: Scenario,
  seed: string,
): World {
  const random = seededRandom('simulation', seed);
  const baseline = { rates: ratesByTask(rates[0]), turns: 8, cost: 1 };
  const candidate = { rates: ratesByTask(rates[1]), turns: 8 + extraTurns, cost: costRatio };
  return ({ arm, task }) => {
    const { rates, turns, cost } = arm === 'high' ? baseline : candidate;
    const index = Number(task.replace('task', ''));
    return {
      passed: random.uniform() < (rates[index] ?? 0),
      model_calls: Math.max(1, Math.round(turns + (index % 5) + turnSd * normal(random))),
      cost_estimate_usd: (1 + (index % 4)) * cost * Math.exp(COST_LOG_SD * normal(random)),
    };
  };
}

function ratesByTask(mean: number): number[] {
  const around = (centre: number) =>
    Array.from({ length: TASK_COUNT }, (_, k) => 1 / (1 + Math.exp(2 - (4 * k + 2) / TASK_COUNT - centre)));
  let [low, high] = [-40, 40];
  while (high - low > 1e-9) {
    const middle = (low + high) / 2;
    if (around(middle).reduce((sum, rate) => sum + rate) < mean * TASK_COUNT) low = middle;
    else high = middle;
  }
  return around(high);
}
