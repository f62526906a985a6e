import { seededRandom } from '../../random.ts';
import type { TrialResult, TrialSpec } from '../../run/trial.ts';
import { WORKSPACE, type StylePlan } from './terms.ts';

/** What both arms are given in one pair. `index` is its place among the registered ones of its kind. */
export interface Pair {
  kind: 'prompt' | 'sequence' | 'task';
  index: number;
  task: string;
  messages?: string[];
}

export interface FinishedPair extends Pair {
  baseline: TrialResult;
  candidate: TrialResult;
}

/** In running order. Prompts are shuffled so that no situation always meets the same hour of the run. */
export function pairsOf({ terms, tasks, seed }: StylePlan): Pair[] {
  const conversations = (kind: Pair['kind'], all: string[][]) =>
    all.map((messages, index) => ({ kind, index, task: WORKSPACE, messages }));
  const prompts = terms.prompts.map(({ text }) => [text]);
  return [
    ...seededRandom(seed, 'prompts').shuffle(conversations('prompt', prompts)),
    ...conversations('sequence', terms.sequences),
    ...tasks
      .filter(({ graded }) => graded)
      .map(({ name }, index): Pair => ({ kind: 'task', index, task: name })),
  ];
}

/** The two trials of pair `number`, in an order drawn from the seed. */
export function trialsOf(
  plan: StylePlan,
  { kind, index, task, messages }: Pair,
  number: number,
): TrialSpec[] {
  const arms = [
    { role: 'baseline', arm: plan.baseline.name },
    { role: 'candidate', arm: plan.candidates[0].name },
  ];
  return seededRandom(plan.seed, 'order', number)
    .shuffle(arms)
    .map(({ role, arm }, position) => ({
      number: 2 * number - 1 + position,
      label: `${kind}-${String(index + 1).padStart(2, '0')}-${role}`,
      pair: number,
      arm,
      task,
      ...(messages && { messages }),
    }));
}

/** The pairs of which `trials` holds both halves, in running order. */
export function finishedPairs(plan: StylePlan, trials: TrialResult[]): FinishedPair[] {
  const halves = (name: string) => new Map(trials.filter(({ arm }) => arm === name).map((t) => [t.pair, t]));
  const [baselines, candidates] = [halves(plan.baseline.name), halves(plan.candidates[0].name)];
  return pairsOf(plan).flatMap((pair, position) => {
    const [baseline, candidate] = [baselines.get(position + 1), candidates.get(position + 1)];
    return baseline && candidate ? [{ ...pair, baseline, candidate }] : [];
  });
}
