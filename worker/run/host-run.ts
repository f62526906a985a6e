import { fstatSync } from 'node:fs';
import { ActivityFailure, ApplicationFailure, CancelledFailure } from '@temporalio/common';
import { createRunActivities } from '../../activities/run/gates.ts';
import type { Hosting } from '../../activities/run/wrapper.ts';
import { loadAgents } from '../../agents/index.ts';
import { ExplainedError } from '../../core/errors.ts';
import { runQueue } from '../../core/names.ts';
import { sharedQueue } from '../../core/run/shared.ts';
import { RunContext } from '../../host/run/context.ts';
import { parkRun } from '../../host/run/mirror.ts';
import { Run } from '../../host/run/run.ts';
import { isCodeReplaced } from '../../host/system/installation.ts';
import type { Lock } from '../../host/system/lock.ts';
import { makePrivate } from '../../host/system/results.ts';
import manifest from '../../package.json' with { type: 'json' };
import type { Temporal } from '../connection.ts';
import { awaitWorkflow, startWorkflow, takeOver, workflowIdOf, type WorkflowEnd } from '../executions.ts';
import { createWorker, temporalLogPath, whileWorking } from '../runtime.ts';

const CONTROL_POLL_MS = 250;

/**
 * Serves one run's queue until its workflow closes, the run is paused or cancelled, or `signal` aborts. The caller
 * holds the run's lock, and reads the outcome from its folder. With `mayStart` false, it only follows a
 * workflow that someone else has started.
 */
export async function hostRun(
  temporal: Temporal,
  run: Run,
  lock: Lock,
  signal: AbortSignal,
  { mayStart = true } = {},
): Promise<void> {
  const record = run.record();
  const workflowId = workflowIdOf(record);
  const pausing = new AbortController();
  const stopped = AbortSignal.any([signal, pausing.signal]);
  const hosting: Hosting = {
    context: new RunContext(run, await loadAgents(), stopped),
    inFlight: new Map(),
    pause: () => pausing.abort(),
    faults: new Map(),
  };
  const open = async () => {
    if (!mayStart || (await startWorkflow(temporal, record)) === 'open')
      await takeOver(temporal, workflowId).catch(() => {});
  };
  const studyQueue = record.shared && sharedQueue(manifest.version, record.experiment);
  const [worker, studyWorker] = await Promise.all([
    createWorker(temporal, { taskQueue: runQueue(run.id), activities: createRunActivities(hosting) }),
    studyQueue && createWorker(temporal, { taskQueue: studyQueue }),
    open(),
  ]);

  // The control file, not the server, carries what the user asks, so that it works while the server is away.
  let askedAt = record.asked_at;
  const watch = setInterval(() => {
    // A folder that has only moved still gets the output of the trial under way, so that trial goes on.
    if (fstatSync(lock.fd).nlink === 0) pausing.abort();
    // Taking part in a shared study is no work that a restart would lose.
    if (isCodeReplaced() && [...hosting.inFlight.keys()].every((key) => key.includes('takePart')))
      pausing.abort();
    if (!run.exists()) return;
    if (['paused', 'cancelled'].includes(run.status().state)) pausing.abort();
    if (askedAt === run.record().asked_at) return;
    askedAt = run.record().asked_at;
    temporal.client.workflow
      .getHandle(workflowId)
      .signal('resumed')
      .catch(() => {});
  }, CONTROL_POLL_MS);

  const serve = async () => {
    try {
      let end = await awaitWorkflow(temporal, workflowId, stopped);
      for (
        let isFirst = true;
        mayStart && (end === 'gone' || (isFirst && isUnreadable(end)));
        isFirst = false
      ) {
        await open();
        end = await awaitWorkflow(temporal, workflowId, stopped);
      }
      run.requireFolder();
      if (typeof end === 'object' && 'failure' in end) parkAfter(run, end.failure, hosting);
    } finally {
      clearInterval(watch);
      pausing.abort();
      await Promise.allSettled(hosting.inFlight.values());
      makePrivate(run.path());
    }
  };
  await whileWorking(worker, () => (studyWorker ? whileWorking(studyWorker, serve) : serve()));
}

/** Whether an execution ended because this code cannot follow its history, as after an upgrade. */
function isUnreadable(end: WorkflowEnd): boolean {
  if (typeof end !== 'object' || !('failure' in end)) return false;
  const refusal = end.failure instanceof ActivityFailure ? end.failure.cause : end.failure;
  return refusal instanceof ApplicationFailure && !['Parked', 'Fault'].includes(refusal.type ?? '');
}

function parkAfter(run: Run, failure: Error | undefined, { faults }: Hosting): void {
  if (!(failure instanceof ActivityFailure) || failure.cause instanceof CancelledFailure) return;
  const known = [...faults.values()].flat();
  const causes =
    known.length > 0
      ? known
      : [
          {
            problem: `The gate ${failure.activityType} failed on every attempt (${failure.cause?.message}).`,
            remedy: `Run again to resume. Temporal's own log is ${temporalLogPath()}.`,
          },
        ];
  try {
    parkRun(run, causes);
  } catch {
    throw new ExplainedError(...causes); // A full disk has no room for PARKED.md, and the causes must still be told.
  }
}
