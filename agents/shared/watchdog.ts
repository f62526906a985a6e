import { statfsSync } from 'node:fs';
import { MEGABYTE } from '../../host/system/files.ts';
import type { Cutoff } from '../claude/session/ending.ts';
import type { ClientEvent } from '../claude/session/events.ts';
import type { StreamObserver } from '../claude/session/observer.ts';

const TICK_MS = 200;
/** No load makes a timer this late; only sleep or a stopped process does. */
const SLEEP_GAP_MS = 10_000;
/** At the time limit, silence this long may be a dead connection. The next output, or the idle limit, settles it. */
const DOUBTFUL_SILENCE_MS = 30_000;

export interface TimeLimits {
  timeoutMs: number;
  idleMs: number;
}

/** Watches a session's clock, which stands still while the machine sleeps, and the disk that it works on. */
export function startWatchdog(
  { timeoutMs, idleMs }: TimeLimits,
  workspaceDir: string,
  observer: StreamObserver,
  cut: (cutoff: Cutoff) => void,
) {
  let lastTick = Date.now();
  let awakeMs = 0;
  let heardAtMs = 0;
  let toolSpansSleep = false;

  const check = () => {
    const gapMs = Date.now() - lastTick;
    lastTick += gapMs;
    if (gapMs <= SLEEP_GAP_MS) awakeMs += Math.max(0, gapMs);
    else toolSpansSleep = observer.toolsRunning > 0;

    const awaitsCommand = observer.toolsRunning > 0 || (observer.mayWake && !observer.working);
    const silentMs = awaitsCommand ? 0 : awakeMs - heardAtMs;
    if (awaitsCommand && isFull(workspaceDir)) cut('disk');
    else if (silentMs > idleMs) cut('idle');
    else if (awakeMs > timeoutMs && silentMs < DOUBTFUL_SILENCE_MS)
      cut(awaitsCommand || observer.apiAnswering ? 'time' : 'outage');
  };
  const timer = setInterval(check, TICK_MS);

  return {
    awakeMs: () => awakeMs,
    /** Call before the observer hears of new output, so that a gap is put down to what was running then. */
    check,
    heard(event: ClientEvent): void {
      // The client answers our own questions whatever has become of the API.
      if (event.type !== 'control_response') heardAtMs = awakeMs;
      for (const { content = '', is_error } of event.type === 'user' ? event.message.content : []) {
        // What a command prints begins with its exit code, and may quote any error.
        if (is_error && /^(?!Exit code).*\b(ENOSPC|EDQUOT)\b/s.test(content)) cut('disk');
        if (toolSpansSleep && /Command (timed out|did not complete)/.test(content)) cut('sleep');
      }
      toolSpansSleep &&= observer.toolsRunning > 0;
    },
    stop: () => clearInterval(timer),
  };
}

function isFull(dir: string): boolean {
  try {
    const { bavail, bsize, files, ffree } = statfsSync(dir);
    return bavail * bsize < MEGABYTE || (files > 0 && ffree === 0);
  } catch {
    return false; // The model may have deleted its own workspace.
  }
}
