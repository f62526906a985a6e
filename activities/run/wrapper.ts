import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import type * as z from 'zod';
import { explain, type Cause } from '../../core/errors.ts';
import { runWorkflowId } from '../../core/names.ts';
import { redacted } from '../../core/redact.ts';
import type { RunContext } from '../../host/run/context.ts';
import { parkRun } from '../../host/run/newest.ts';
import { parseInput, refusal, retryableFailure, withHeartbeats } from '../support.ts';

/** A run as its activities see it. */
export interface Hosting {
  context: RunContext;
  /** The work under way, by activity and input. */
  inFlight: Map<string, Promise<unknown>>;
  /** Stops the work, and leaves the run to be resumed. */
  pause(): void;
  /** Why the run parked, in case the disk could not be told. */
  onPark(causes: Cause[]): void;
}

/**
 * Makes an activity of a gate. An attempt that Temporal gives up on, as in a server outage, is left running,
 * and its retry joins it: only a cancellation ends a paid trial.
 */
export function gate<Schema extends z.ZodType<{ runId: string }>, Result>(
  hosting: Hosting,
  schema: Schema,
  work: (input: z.output<Schema>) => Promise<Result>,
): (input: z.input<Schema>) => Promise<Result> {
  const { context, inFlight } = hosting;
  const workflowId = runWorkflowId(context.run.record().machine, context.run.id);

  return async (given) => {
    const activity = Context.current();
    const input = parseInput(schema, given);
    if (input.runId !== context.run.id || activity.info.workflowExecution?.workflowId !== workflowId) {
      throw refusal('BadRequest', [
        { problem: 'This queue serves another run.', remedy: 'Start runs with `calibrate run`.' },
      ]);
    }
    activity.cancellationSignal.addEventListener('abort', () => {
      if (activity.cancellationDetails?.cancelRequested) hosting.pause();
    });
    const key = JSON.stringify([activity.info.activityType, input]);
    const running =
      inFlight.get(key) ?? explained(hosting, () => work(input)).finally(() => inFlight.delete(key));
    inFlight.set(key, running);
    return redacted((await withHeartbeats(running)) as Result);
  };
}

async function explained<Result>(
  { context, ...hosting }: Hosting,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    context.signal?.throwIfAborted();
    return await work();
  } catch (error) {
    if (context.signal?.aborted) throw retryableFailure('Paused', 'The run is paused.');
    if (error instanceof ApplicationFailure) throw error;
    if (process.env['CALIBRATE_DEBUG']) console.error(error);
    const { causes } = explain(error);
    hosting.onPark(causes);
    try {
      parkRun(context.run, causes);
    } catch {
      // On a full disk there is no room for PARKED.md; the causes still reach the user.
    }
    throw refusal('Parked', causes);
  }
}
