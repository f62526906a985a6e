import type { Plan } from '../../experiment/plan.ts';
import { seededRandom } from '../../random.ts';
import type { TrialResult, TrialSpec } from '../../run/trial.ts';
import { WORKSPACE } from './procedure.ts';
import { Terms, type StylePlan } from './terms.ts';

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

/** What an arm is sent in a pair, and the name of its files. */
export function styleTrial(plan: Plan, number: number, arm: string): Pick<TrialSpec, 'label' | 'messages'> {
  const pair = pairsOf({ ...plan, terms: Terms.parse(plan.terms) })[number - 1];
  if (!pair) throw new RangeError(`The plan has no pair ${number}.`);
  const role = arm === plan.baseline.name ? 'baseline' : 'candidate';
  const { kind, index, messages } = pair;
  return { label: `${kind}-${String(index + 1).padStart(2, '0')}-${role}`, ...(messages && { messages }) };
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
