import * as z from 'zod';
import type { Procedure } from '../rule.ts';

/** One pair, the baseline first. The state says whether it has been counted. */
export const quickProcedure: Procedure<object, boolean> = {
  publicTerms: z.object({}),
  taskOf: ({ tasks }, pair) => (pair === 1 ? tasks[0]?.name : undefined),
  start: () => false,
  pairsDue: ({ baseline, candidates }, isCounted) =>
    isCounted ? [] : [{ number: 1, arms: [baseline.name, candidates[0].name] }],
  fold: () => true,
  progress: ({ tasks }, isCounted) => ({
    text: `One pair on ${tasks[0]?.name}`,
    pairsLeft: isCounted ? 0 : 1,
  }),
};
