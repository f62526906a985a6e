import { statfsSync } from 'node:fs';
import type { Cutoff } from '../../core/run/ending.ts';
import { MEGABYTE } from '../../host/system/files.ts';

const TICK_MS = 200;
/** No load makes a timer this late; only sleep or a stopped process does. */
const SLEEP_GAP_MS = 10_000;
/** At the time limit, silence this long may be a dead connection. The next output, or the idle limit, settles it. */
const DOUBTFUL_SILENCE_MS = 30_000;

export interface TimeLimits {
  timeoutMs: number;
  idleMs: number;
}

/** What a session is doing now. */
export interface Doing {
  isCommandRunning: boolean;
  /** Silence is no fault of the API's then. */
  awaitsCommand: boolean;
  /** Whether the model has begun a reply since the last sign of trouble with the API. */
  isApiAnswering: boolean;
}

/** Watches a session's clock, which stands still while the machine sleeps, and the disk that it works on. */
export function startWatchdog(
  { timeoutMs, idleMs }: TimeLimits,
  workspaceDir: string,
  doing: () => Doing,
  cut: (cutoff: Cutoff) => void,
) {
  let lastTick = Date.now();
  let awakeMs = 0;
  let heardAtMs = 0;
  let commandSpansSleep = false;

  const check = () => {
    const { isCommandRunning, awaitsCommand, isApiAnswering } = doing();
    const gapMs = Date.now() - lastTick;
    lastTick += gapMs;
    if (gapMs <= SLEEP_GAP_MS) awakeMs += Math.max(0, gapMs);
    else commandSpansSleep = isCommandRunning;

    const silentMs = awaitsCommand ? 0 : awakeMs - heardAtMs;
    if (awaitsCommand && isFull(workspaceDir)) cut('disk');
    else if (silentMs > idleMs) cut('idle');
    else if (awakeMs > timeoutMs && silentMs < DOUBTFUL_SILENCE_MS)
      cut(awaitsCommand || isApiAnswering ? 'time' : 'outage');
  };
  const timer = setInterval(check, TICK_MS);

  return {
    awakeMs: () => awakeMs,
    /** Call before new output is read, so that a gap is put down to what was running then. */
    check,
    /** Call after each event of the model or its commands. A client answers our own questions whatever has become of the API. */
    heard({ commandTimedOut = false } = {}): void {
      if (commandSpansSleep && commandTimedOut) cut('sleep');
      heardAtMs = awakeMs;
      commandSpansSleep &&= doing().isCommandRunning;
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
