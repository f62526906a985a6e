import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import * as z from 'zod';
import { explain, ExplainedError, type Cause } from '../../core/errors.ts';
import { runWorkflowId, sharedWorkflowId } from '../../core/names.ts';
import { redacted } from '../../core/redact.ts';
import { RunContext } from '../../host/run/context.ts';
import { isCodeReplaced } from '../../host/system/installation.ts';
import { failure, interrupted, parseInput, withHeartbeats } from '../support.ts';

/** A run as its activities see it. */
export interface Hosting {
  context: RunContext;
  /** The work under way, by activity and input. */
  inFlight: Map<string, Promise<unknown>>;
  /** Stops the work, and leaves the run to be resumed. */
  pause(): void;
  /** The latest fault of each activity that has not since succeeded, with the paths that Temporal is not given. */
  faults: Map<string, Cause[]>;
}

/** What a shared study's server is told of a fault, whose own words may quote a task or a set-up. */
const KEPT_PRIVATE: Cause = {
  problem: 'A member could not go on.',
  remedy: '`calibrate status` on its machine says why.',
};

/**
 * Makes an activity of a gate. An attempt that Temporal gives up on, as in a server outage, is left running,
 * and its retry joins it: only a cancellation ends a paid trial.
 */
export function gate<Schema extends z.ZodType<{ runId: string }>, Result>(
  hosting: Hosting,
  schema: Schema,
  work: (input: z.output<Schema>) => Promise<Result>,
): (input: z.input<Schema>) => Promise<Result> {
  const { context, inFlight, faults } = hosting;
  const { run, signal } = context;
  const { machine, experiment, rehearsal, shared } = run.record();
  const callers = [
    runWorkflowId(machine, run.id),
    ...(shared ? [sharedWorkflowId(experiment, rehearsal)] : []),
  ];

  /** A fault with a named cause parks the run. Any other may pass, so it is left to the retry policy. */
  async function attempt(key: string, input: z.output<Schema>): Promise<Result> {
    try {
      signal?.throwIfAborted();
      if (isCodeReplaced()) throw interrupted('The worker is restarting.');
      run.requireFolder();
      faults.delete(key);
      return await work(input);
    } catch (error) {
      if (signal?.aborted) throw interrupted('The run is paused.');
      if (error instanceof ApplicationFailure) throw error;
      if (process.env['CALIBRATE_DEBUG']) console.error(error);
      const { causes } = explain(error);
      faults.set(key, causes);
      const parks = error instanceof ExplainedError || !run.exists();
      context.isParking ||= parks;
      throw failure(parks ? 'Parked' : 'Fault', shared ? [KEPT_PRIVATE] : causes);
    }
  }

  return async (given) => {
    const activity = Context.current();
    const input = parseInput(schema, given);
    if (input.runId !== run.id || !callers.includes(activity.info.workflowExecution?.workflowId ?? '')) {
      throw failure('BadRequest', [
        { problem: 'This queue serves another run.', remedy: 'Start runs with `calibrate run`.' },
      ]);
    }
    activity.cancellationSignal.addEventListener('abort', () => {
      const isOwn = activity.info.workflowExecution?.workflowId === callers[0];
      if (isOwn && activity.cancellationDetails?.cancelRequested) hosting.pause();
    });

    const key = JSON.stringify([activity.info.activityType, input]);
    const running = inFlight.get(key) ?? attempt(key, input).finally(() => inFlight.delete(key));
    inFlight.set(key, running);
    return redacted((await withHeartbeats(running)) as Result);
  };
}
