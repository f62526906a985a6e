import * as z from 'zod';
import { Name, RunId } from '../names.ts';

/** One member of a shared study. */
export const MemberRecord = z.object({
  run_id: RunId,
  name: Name,
  /** The evidence that it needs, given its user's earlier tries at the question. */
  threshold: z.number(),
  /** By kind of part, how many its baseline has and a hash of them. */
  setup: z.record(z.string(), z.object({ count: z.number(), hash: z.string() })),
  spent_usd: z.number(),
  /** The most that it will pay, if that is less than the experiment's cap. */
  cap_usd: z.number().optional(),
  state: z.enum(['working', 'waiting', 'left', 'silent', 'parked', 'voids', 'cost_cap', 'changed_evidence']),
});
export type MemberRecord = z.infer<typeof MemberRecord>;
