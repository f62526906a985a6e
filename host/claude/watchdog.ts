import type { Cutoff } from '../../core/claude/ending.ts';
import type { StreamObserver } from '../../core/claude/observer.ts';

const TICK_MS = 200;
/** No load makes a timer this late; only sleep or a stopped process does. */
const SLEEP_GAP_MS = 10_000;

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

  const timer = setInterval(() => {
    const now = Date.now();
    const awaitingApi = observer.toolsRunning <= 0;
    // Sleep comes first, or waking would look like a timeout and be held against the arm.
    if (now - lastTick > SLEEP_GAP_MS) cut('sleep');
    else if (awaitingApi && now - lastHeard > idleMs) cut('idle');
    else if (now - started > timeoutMs) cut(awaitingApi && !observer.apiAnswering ? 'outage' : 'time');
    lastTick = now;
  }, TICK_MS);

  return { heard: () => void (lastHeard = Date.now()), stop: () => clearInterval(timer) };
}
