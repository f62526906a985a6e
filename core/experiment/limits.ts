import * as z from 'zod';

export const Limits = z.strictObject({
  max_turns: z.number().int().min(1).max(500),
  timeout_seconds: z.number().positive().max(14_400),
  /** Silence from the API for this long voids an attempt. Streamed thinking is not silence. */
  idle_seconds: z.number().positive(),
  max_pairs: z.number().int().min(1).max(5000),
  max_trial_cost_usd: z.number().positive(),
  max_cost_usd: z.number().positive(),
  /** No trial starts while a plan window is fuller than this. */
  reserve_percent: z.number().min(1).max(100),
});
export type Limits = z.infer<typeof Limits>;

/** A trial that reaches a limit fails, so these stop only one that has run away. */
const REAL_WORK: Limits = {
  max_turns: 250,
  timeout_seconds: 3600,
  idle_seconds: 300,
  max_pairs: 120,
  max_trial_cost_usd: 40,
  max_cost_usd: 100,
  reserve_percent: 80,
};

const BY_RULE: Record<string, Partial<Limits>> = {
  quick: { max_turns: 8, timeout_seconds: 420, max_trial_cost_usd: 5 },
  style: { max_trial_cost_usd: 5 },
  // Enough for the longest study at $2.50 a trial, and for a usual one at $8.
  study: { max_pairs: 200, max_cost_usd: 1000 },
};

/** The limits that an experiment of this rule has where its file states none. */
export const defaultLimits = (rule: string): Limits => ({ ...REAL_WORK, ...BY_RULE[rule] });

/** Those that decide how a trial can end. Trials compare only if they had the same. */
export const trialLimits = ({ max_turns, timeout_seconds, max_trial_cost_usd }: Limits) => ({
  max_turns,
  timeout_seconds,
  max_trial_cost_usd,
});

/**
 * What a trial under way holds of its run's cap. A trial's own cap is checked after each reply, so in real money it also
 * holds room for a last reply as dear as a whole trial.
 */
export const heldForTrialUsd = ({ limits, metered }: { limits: Limits; metered?: true | undefined }) =>
  limits.max_trial_cost_usd * (metered ? 2 : 1);
