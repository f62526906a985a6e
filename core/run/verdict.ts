import * as z from 'zod';

export const Verdict = z.object({
  decision: z.string(),
  /** False when the baseline is kept for want of evidence, which is no finding about a candidate. */
  valid: z.boolean(),
  /** The candidate that may replace the baseline. */
  approved: z.string().nullable(),
  /** The answer in a sentence. */
  summary: z.string(),
  reasons: z.array(z.string()),
  pairs: z.number().int().nonnegative(),
  /** The rule's own keys, which `--json` prints beside the others. */
  details: z.record(z.string(), z.unknown()),
});
export type Verdict = z.infer<typeof Verdict>;

export const useDecision = (arm: string) => `USE_${shout(arm)}`;
export const keepDecision = (arm: string) => `KEEP_${shout(arm)}`;

function shout(name: string): string {
  return name.toUpperCase().replace(/[^\p{L}\p{N}]+/gu, '_');
}
