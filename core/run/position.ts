import * as z from 'zod';
import { PublicPlan } from '../rules/rule.ts';
import { Capacity } from './run.ts';
import { SentTrial } from './trial.ts';

/** Where a run stands. `prepare` reads it from the run's folder, and a long workflow hands it on to the next. */
export const Position = z.object({
  plan: PublicPlan,
  /** The procedure's own, with every pair counted that can be. */
  state: z.unknown(),
  /** Trials that are graded and have yet to count. */
  uncounted: z.array(SentTrial),
  /** The pairs with a trial that ended and was never graded. */
  ungraded: z.array(z.number()),
  capacity: Capacity,
});
export type Position = z.infer<typeof Position>;
