import { setTimeout as sleep } from 'node:timers/promises';
import {
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import { runQueue, runWorkflowId } from '../core/names.ts';
import { requestOf, type RunRecord } from '../core/run.ts';
import { ATTRIBUTES } from '../workflows/attributes.ts';
import type { calibrate } from '../workflows/calibrate.ts';
import type { Temporal } from './connection.ts';

export const workflowIdOf = ({ machine, run_id }: RunRecord) => runWorkflowId(machine, run_id);

/** Starts a run's workflow unless it is open already. The gates are idempotent, so a new execution resumes from disk. */
export async function startWorkflow(
  { client, indexed }: Temporal,
  record: RunRecord,
): Promise<'started' | 'open'> {
  const attributes = [
    { key: ATTRIBUTES.experiment, value: record.experiment },
    { key: ATTRIBUTES.machine, value: record.machine },
  ];
  for (let triesLeft = 50; ; triesLeft--) {
    try {
      await client.workflow.start<typeof calibrate>('calibrate', {
        workflowId: workflowIdOf(record),
        taskQueue: runQueue(record.run_id),
        args: [requestOf(record)],
        staticSummary: `${record.rehearsal ? 'REHEARSAL of ' : ''}${record.experiment} on ${record.machine}`,
        // A server may take a while to accept attributes that were just registered.
        typedSearchAttributes: indexed && triesLeft > 5 ? attributes : [],
      });
      return 'started';
    } catch (error) {
      if (error instanceof WorkflowExecutionAlreadyStartedError) return 'open';
      if (triesLeft === 0) throw error;
      await sleep(50);
    }
  }
}

/** Only the holder of the run's lock calls this, so any started activity is a dead worker's and need not time out. */
export async function takeOver({ client }: Temporal, workflowId: string): Promise<void> {
  const handle = client.workflow.getHandle(workflowId);
  const { raw } = await handle.describe();
  const failure = Object.assign(ApplicationFailure.retryable('Its worker is gone.', 'WorkerGone'), {
    stack: '',
  });
  for (const { activityId, lastStartedTime } of raw.pendingActivities ?? []) {
    if (activityId && lastStartedTime)
      await client.activity.fail({ workflowId, activityId }, failure).catch(() => {});
  }
  await handle.signal('resumed');
}

export type WorkflowEnd = { result: unknown } | { failure: Error | undefined } | 'gone' | 'aborted';

/** Waits for a workflow to close, through any outage of the server. */
export async function awaitWorkflow(
  { client }: Temporal,
  workflowId: string,
  signal: AbortSignal,
): Promise<WorkflowEnd> {
  const aborted = new Promise<'aborted'>((resolve) =>
    signal.addEventListener('abort', () => resolve('aborted'), { once: true }),
  );
  while (!signal.aborted) {
    try {
      const closed = client.withAbortSignal(signal, () => client.workflow.getHandle(workflowId).result());
      return await Promise.race([closed.then((result: unknown) => ({ result })), aborted]);
    } catch (error) {
      if (error instanceof WorkflowFailedError) return { failure: error.cause };
      if (error instanceof WorkflowNotFoundError) return 'gone';
      await sleep(250);
    }
  }
  return 'aborted';
}
