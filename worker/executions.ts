import { setTimeout as sleep } from 'node:timers/promises';
import {
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { interrupted } from '../activities/support.ts';
import { ExplainedError, messageOf } from '../core/errors.ts';
import { runQueue, runWorkflowId } from '../core/names.ts';
import { requestOf, runTitle, type RunRecord } from '../core/run/run.ts';
import { attributesFor } from '../workflows/attributes.ts';
import type { calibrate } from '../workflows/run/calibrate.ts';
import type { Temporal } from './connection.ts';
import { logForTemporal, temporalLogPath } from './runtime.ts';

export const workflowIdOf = ({ machine, run_id }: RunRecord) => runWorkflowId(machine, run_id);

/** Starts a run's workflow unless it is open already. The gates are idempotent, so a new execution resumes from disk. */
export function startWorkflow(temporal: Temporal, record: RunRecord): Promise<'started' | 'open'> {
  return startIndexed(temporal, attributesFor(record), (typedSearchAttributes) =>
    temporal.client.workflow.start<typeof calibrate>('calibrate', {
      workflowId: workflowIdOf(record),
      taskQueue: runQueue(record.run_id),
      args: [requestOf(record)],
      staticSummary: runTitle(record),
      typedSearchAttributes,
    }),
  );
}

type Attributes = ReturnType<typeof attributesFor>;

/** A server may take a while to accept attributes that were just registered. The last tries go without them. */
export async function startIndexed(
  { indexed }: Temporal,
  attributes: Attributes,
  start: (attributes: Attributes) => Promise<unknown>,
): Promise<'started' | 'open'> {
  for (let triesLeft = 50; ; triesLeft--) {
    try {
      await start(indexed && triesLeft > 5 ? attributes : []);
      return 'started';
    } catch (error) {
      if (error instanceof WorkflowExecutionAlreadyStartedError) return 'open';
      if (triesLeft === 0) throw error;
      await sleep(100);
    }
  }
}

/** Only the holder of the run's lock calls this, so any started activity is a dead worker's and need not time out. */
export async function takeOver({ client }: Temporal, workflowId: string): Promise<void> {
  const handle = client.workflow.getHandle(workflowId);
  const { raw } = await handle.describe();
  const failure = interrupted('Its worker is gone.');
  for (const { activityId, lastStartedTime } of raw.pendingActivities ?? []) {
    if (activityId && lastStartedTime)
      await client.activity.fail({ workflowId, activityId }, failure).catch(() => {});
  }
  await handle.signal('resumed');
}

/** gRPC's codes for a server that is away, slow or busy, which is waited for however long it takes. */
const OUTAGES: number[] = [1, 2, 4, 8, 10, 13, 14];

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
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      const closed = client.withAbortSignal(signal, () => client.workflow.getHandle(workflowId).result());
      return await Promise.race([closed.then((result: unknown) => ({ result })), aborted]);
    } catch (error) {
      if (error instanceof WorkflowFailedError) return { failure: error.cause };
      if (error instanceof WorkflowNotFoundError) return 'gone';
      if (signal.aborted) break;
      logForTemporal('ERROR', `Waiting for ${workflowId} failed: ${messageOf(error)}`, { error });
      const refusal = [error, error instanceof Error && error.cause].find(isGrpcServiceError);
      const isOutage = !refusal || OUTAGES.includes(refusal.code);
      if (!isOutage && failures >= 20) {
        throw new ExplainedError({
          problem: `The Temporal server keeps refusing this command. The errors are in ${temporalLogPath()}.`,
          remedy: 'Mend what they name, and repeat the command: no finished trial is lost.',
        });
      }
      await sleep(250);
    }
  }
  return 'aborted';
}
