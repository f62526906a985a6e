import * as z from 'zod';
import type { Reading } from '../audit/transcripts/record.ts';

/** What the client gives a Stop or SubagentStop hook. */
export const StopEvent = z.object({
  session_id: z.string().min(1),
  agent_id: z.string().nullish(),
  prompt_id: z.string().nullish(),
  stop_hook_active: z.boolean().nullish(),
  transcript_path: z.string().nullish(),
});
export type StopEvent = z.infer<typeof StopEvent>;

/** The budget spent as of the last stop, and where that stop was. */
export const StopCount = z.object({
  format: z.literal(1),
  spent: z.number().int().nonnegative(),
  prompt_id: z.string().nullable(),
  at: z.number(),
  transcript_bytes: z.number(),
});
export type StopCount = z.infer<typeof StopCount>;

/**
 * Whether the user has written since the last stop, given the transcript's records from then on. The event
 * alone cannot tell: a message typed in mid-turn keeps the prompt id, and the end of a background command
 * brings a new one. The transcript alone cannot either, since it is written late or not at all.
 */
export function userHasWritten(last: StopCount, event: StopEvent, since: Iterable<Reading>): boolean {
  let woken = false;
  for (const record of since) {
    if (typeof record === 'string') continue;
    if (record.kind === 'message' && Date.parse(record.timestamp ?? '') > last.at) return true;
    woken ||= record.kind === 'wakeup';
  }
  // While the client says that a hook keeps the turn going, no change of prompt id may renew the budget.
  if (woken || event.stop_hook_active) return false;
  return !event.prompt_id || event.prompt_id !== last.prompt_id;
}
