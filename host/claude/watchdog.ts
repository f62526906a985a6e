import type { Cutoff } from '../../core/claude/ending.ts';
import type { StreamObserver } from '../../core/claude/observer.ts';

const TICK_MS = 200;
/** No load makes a timer this late; only sleep or a stopped process does. */
const SLEEP_GAP_MS = 10_000;

/** At the time limit, silence this long may be a dead connection. The next output, or the idle limit, settles it. */
const DOUBTFUL_SILENCE_MS = 30_000;

export interface TimeLimits {
  timeoutMs: number;
  idleMs: number;
}

/** Watches a session's clock. Call `heard` on any output. */
export function startWatchdog(
  { timeoutMs, idleMs }: TimeLimits,
  observer: StreamObserver,
  cut: (cutoff: Cutoff) => void,
) {
  const started = Date.now();
  let lastTick = started;
  let lastHeard = started;

  const check = () => {
    const now = Date.now();
    const silentMs = observer.toolsRunning > 0 ? 0 : now - lastHeard;
    const inOutage = observer.toolsRunning <= 0 && !observer.apiAnswering;
    // Sleep comes first, or waking would look like a timeout and be held against the arm.
    if (now - lastTick > SLEEP_GAP_MS) cut('sleep');
    else if (silentMs > idleMs) cut('idle');
    else if (now - started > timeoutMs && silentMs < DOUBTFUL_SILENCE_MS) cut(inOutage ? 'outage' : 'time');
    lastTick = now;
  };
  const timer = setInterval(check, TICK_MS);
  const heard = () => {
    lastHeard = Date.now();
    check();
  };

  return { heard, stop: () => clearInterval(timer) };
}
