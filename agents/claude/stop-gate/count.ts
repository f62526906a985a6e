import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import * as z from 'zod';
import { ExplainedError, messageOf } from '../../../core/errors.ts';
import { hashValue } from '../../../core/hash.ts';
import { listFolder } from '../../../host/system/files.ts';
import { cachePath } from '../../../host/system/paths.ts';
import type { Reading } from '../transcripts/record.ts';
import { readRecords } from '../transcripts/records.ts';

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

const KEPT_MS = 7 * 86_400_000;

/** Each session, subagent and `entry` has its own count. Entries run at once, and would overwrite a shared one. */
export function openCount(event: StopEvent, entry: object): { spent: number; save(spent: number): void } {
  const path = cachePath('stop-gate', hashValue([event.session_id, event.agent_id ?? null, entry]));
  const transcript = event.transcript_path ?? '';
  const stats = existsSync(transcript) ? statSync(transcript) : undefined;
  const here = { prompt_id: event.prompt_id ?? null, at: Date.now(), transcript_bytes: stats?.size ?? 0 };
  const last = readCount(path);
  const since = last && stats?.isFile() ? readRecords(transcript, last.transcript_bytes) : [];

  return {
    spent: !last || userHasWritten(last, event, since) ? 0 : last.spent,
    save(spent) {
      if (spent === 0 && !last) return;
      try {
        if (!last) forgetOldSessions();
        mkdirSync(cachePath('stop-gate'), { recursive: true });
        // Not flushed to disk: a count that a crash loses costs one more budget, and a flush delays every stop.
        writeFileSync(path, JSON.stringify({ format: 1, spent, ...here } satisfies StopCount));
      } catch (error) {
        throw new ExplainedError({
          problem: `stop-gate could not save its count, so this stop goes through (${messageOf(error)}).`,
          remedy: `Make ${cachePath('stop-gate')} a folder that you can write to, on a disk with room.`,
        });
      }
    },
  };
}

function readCount(path: string): StopCount | undefined {
  try {
    return StopCount.parse(JSON.parse(readFileSync(path, 'utf8')));
  } catch {
    return undefined;
  }
}

function forgetOldSessions(): void {
  for (const name of listFolder(cachePath('stop-gate'))) {
    const path = cachePath('stop-gate', name);
    const modified = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (modified < Date.now() - KEPT_MS) rmSync(path, { force: true });
  }
}
