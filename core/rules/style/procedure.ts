import * as z from 'zod';
import { seededRandom } from '../../random.ts';
import type { Procedure, PublicPlan } from '../rule.ts';
import { countsOf } from './counters.ts';

/** The ungraded built-in task that every prompt is asked in. */
export const WORKSPACE = 'toolshed';

/** Only how many there are of each. */
const Sizes = z.object({
  prompts: z.array(z.object({})),
  sequences: z.array(z.unknown().transform(() => null)),
});
type SizedPlan = PublicPlan<{ prompts: unknown[]; sequences: unknown[] }>;

interface StyleState {
  pairs: number;
  /** Prompts that lack a reply from either arm. */
  lost: number;
}

/** With half the prompts lost, no further reply could make the evidence valid. */
export const isSpoilt = ({ terms }: SizedPlan, lost: number) => 2 * lost >= terms.prompts.length;

/** The prompts come first, then the sequences, then the tasks. */
function tasksInOrder({ terms, tasks }: SizedPlan): string[] {
  const repairs = tasks.filter(({ graded }) => graded).map(({ name }) => name);
  return [...[...terms.prompts, ...terms.sequences].map(() => WORKSPACE), ...repairs];
}

/** The tests hold for one look at a fixed sample, so nothing is read before the last prompt. */
export const styleProcedure: Procedure<z.infer<typeof Sizes>, StyleState> = {
  publicTerms: Sizes,
  taskOf: (plan, pair) => tasksInOrder(plan)[pair - 1],
  start: () => ({ pairs: 0, lost: 0 }),
  *pairsDue(plan, { pairs, lost }) {
    const last = isSpoilt(plan, lost) ? 0 : tasksInOrder(plan).length;
    const names = [plan.baseline.name, plan.candidates[0].name];
    for (let number = pairs + 1; number <= last; number++)
      yield { number, arms: seededRandom(plan.seed, 'order', number).shuffle(names) };
  },
  fold: ({ terms }, { pairs, lost }, trials) => ({
    pairs: pairs + 1,
    lost: lost + Number(pairs < terms.prompts.length && !trials.every((trial) => countsOf(trial))),
  }),
  progress(plan, { pairs }) {
    const { length } = tasksInOrder(plan);
    return { text: `${pairs} of ${length} pairs`, pairsLeft: length - pairs };
  },
};
