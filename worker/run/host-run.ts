import { ActivityFailure, CancelledFailure } from '@temporalio/common';
import { createRunActivities } from '../../activities/run/gates.ts';
import { ExplainedError, type Cause } from '../../core/errors.ts';
import { runQueue } from '../../core/names.ts';
import { RunContext } from '../../host/run/context.ts';
import { parkRun } from '../../host/run/newest.ts';
import type { Run } from '../../host/run/run.ts';
import type { Temporal } from '../connection.ts';
import { awaitWorkflow, startWorkflow, takeOver, workflowIdOf } from '../executions.ts';
import { createWorker, whileWorking } from '../runtime.ts';

const CANCEL_POLL_MS = 250;

/**
 * Serves one run's queue until its workflow closes, the run is cancelled or `signal` pauses it. The caller
 * holds the run's lock, and reads the outcome from its folder. With `mayStart` false, it only follows a
 * workflow that someone else has started.
 */
export async function hostRun(
  temporal: Temporal,
  run: Run,
  signal: AbortSignal,
  { mayStart = true } = {},
): Promise<void> {
  const record = run.record();
  const workflowId = workflowIdOf(record);
  const pausing = new AbortController();
  const stopped = AbortSignal.any([signal, pausing.signal]);
  const inFlight = new Map<string, Promise<unknown>>();
  let parked: Cause[] = [];
  const activities = createRunActivities({
    context: new RunContext(run, stopped),
    inFlight,
    pause: () => pausing.abort(),
    onPark: (causes) => (parked = causes),
  });

  const open = async () => {
    if (!mayStart || (await startWorkflow(temporal, record)) === 'open')
      await takeOver(temporal, workflowId).catch(() => {});
  };
  const [worker] = await Promise.all([
    createWorker(temporal, { taskQueue: runQueue(run.id), activities }),
    open(),
  ]);
  // The file, not the server, carries a cancellation, so that it works while the server is away.
  const cancelWatch = setInterval(() => run.shouldStop() && pausing.abort(), CANCEL_POLL_MS);
  await whileWorking(worker, async () => {
    try {
      let end;
      while ((end = await awaitWorkflow(temporal, workflowId, stopped)) === 'gone' && mayStart) await open();
      if (typeof end === 'object' && 'failure' in end && parked.length === 0) parkIfGivenUp(run, end.failure);
    } finally {
      clearInterval(cancelWatch);
      pausing.abort();
      await Promise.allSettled(inFlight.values());
    }
  });
  if (parked.length > 0 && run.status().state !== 'parked') throw new ExplainedError(...parked);
}

/** A gate that ran out of attempts never got to park the run, which would otherwise look merely paused. */
function parkIfGivenUp(run: Run, failure: Error | undefined): void {
  if (
    !(failure instanceof ActivityFailure) ||
    failure.cause instanceof CancelledFailure ||
    run.status().state !== 'open'
  )
    return;
  const problem = `The gate ${failure.activityType} failed on every attempt (${failure.cause?.message}).`;
  parkRun(run, [
    { problem, remedy: 'Run again to resume; with CALIBRATE_DEBUG=1 the command prints each failure.' },
  ]);
}
