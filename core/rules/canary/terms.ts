import * as z from 'zod';
import type { Plan } from '../../plan.ts';

export const CanaryTerms = z.object({
  /** The study whose verdict is watched, and the candidate that it approved. */
  study_run_id: z.string(),
  candidate: z.string(),
  tasks_per_check: z.number().int().positive(),
  /** The loss rates that the statistic tells apart. */
  usual_loss_rate: z.number().positive(),
  alarming_loss_rate: z.number().lt(1),
  alarm_at: z.number().positive(),
  /** The statistic as the checks after earlier upgrades left it. */
  carried: z.number().positive(),
});
export type CanaryTerms = z.infer<typeof CanaryTerms>;
export type CanaryPlan = Plan<CanaryTerms>;
