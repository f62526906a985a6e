import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { ExplainedError, messageOf } from '../../core/errors.ts';
import { hashValue } from '../../core/hash.ts';
import { StopCount, userHasWritten, type StopEvent } from '../../core/stop-gate/count.ts';
import { readRecords } from '../audit/records.ts';
import { listFolder } from '../files.ts';
import { cachePath } from '../paths.ts';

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
