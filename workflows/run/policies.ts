import { ActivityFailure, ApplicationFailure, proxyActivities, TimeoutFailure } from '@temporalio/workflow';
import type { RunActivities } from '../../activities/run/gates.ts';
import { runQueue } from '../../core/names.ts';

const TIME_LIMITS = {
  attest: '20m',
  preregister: '10m',
  makeFixture: '12h',
  prepare: '30m',
  // The worker enforces a trial's own time limit, and counts void attempts on disk.
  runArm: '48h',
  takePart: '365d',
  grade: '4h',
  decide: '4h',
} as const satisfies Record<keyof RunActivities, string>;

/** A fault that may pass gets this many attempts, over about 8 seconds, before the run parks. */
export const ATTEMPTS = 5;

/** A gate with its policy, and the words under which the Temporal UI shows it. `on` names the run whose machine serves it, and how long that may be silent. */
export function gate<Name extends keyof RunActivities>(
  name: Name,
  summary: string,
  on?: { runId: string; patienceMs?: number | undefined },
): RunActivities[Name] {
  const call = proxyActivities<Record<string, (input: unknown) => Promise<unknown>>>({
    startToCloseTimeout: TIME_LIMITS[name],
    heartbeatTimeout: Math.min(30_000, Math.max(5000, on?.patienceMs ?? Infinity)),
    cancellationType: 'TRY_CANCEL',
    retry: { initialInterval: '500ms', maximumAttempts: ATTEMPTS },
    summary,
    ...(on && { taskQueue: runQueue(on.runId) }),
    ...(on?.patienceMs && { scheduleToStartTimeout: on.patienceMs }),
  })[name];
  const persist = (input: unknown): Promise<unknown> | undefined =>
    call?.(input).catch((error: unknown) => (wasInterrupted(error) ? persist(input) : Promise.reject(error)));
  return persist as RunActivities[Name];
}

/** Pauses, sleep and dead workers use attempts up too, and are no reason to park. */
function wasInterrupted(error: unknown): boolean {
  const cause = error instanceof ActivityFailure ? error.cause : undefined;
  return (
    (cause instanceof ApplicationFailure && cause.type === 'Interrupted') ||
    (cause instanceof TimeoutFailure && cause.timeoutType === 'HEARTBEAT')
  );
}
