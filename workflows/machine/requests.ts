import {
  ActivityFailure,
  ApplicationFailure,
  ChildWorkflowFailure,
  executeChild,
  proxyActivities,
  TimeoutFailure,
  type ActivityOptions,
} from '@temporalio/workflow';
import * as z from 'zod';
import type { MachineActivities } from '../../activities/machine/activities.ts';
import { describeCause } from '../../core/errors.ts';
import { machineQueue, runQueue, runWorkflowId } from '../../core/names.ts';
import type { MachineAnswer } from '../../core/run/machines.ts';
import { CauseSchema, runTitle, type RunRequest } from '../../core/run/run.ts';
import type { calibrate } from '../run/calibrate.ts';
import { inheritedAttributes } from '../ui.ts';

/** The activities on a machine's own queue. */
export function onMachine(machine: string, options: ActivityOptions): MachineActivities {
  return proxyActivities<MachineActivities>({ taskQueue: machineQueue(machine), ...options });
}

export function isSilence(error: unknown): boolean {
  return error instanceof ActivityFailure && error.cause instanceof TimeoutFailure;
}

/** The causes at the bottom of a failure, as sentences. */
export function reasonsIn(error: unknown): string[] {
  if (error instanceof Error && error.cause) return reasonsIn(error.cause);
  const causes =
    error instanceof ApplicationFailure ? z.array(CauseSchema).safeParse(error.details?.[0]).data : undefined;
  return (
    causes?.map(describeCause) ?? [
      error instanceof ApplicationFailure
        ? error.message
        : 'The run was paused or cancelled on that machine.',
    ]
  );
}

/** Starts the run that a machine has accepted. The server ends it with its parent, even while that machine sleeps. */
export async function runAsChild(request: RunRequest): Promise<MachineAnswer> {
  try {
    const summary = await executeChild<typeof calibrate>('calibrate', {
      workflowId: runWorkflowId(request.machine, request.runId),
      taskQueue: runQueue(request.runId),
      args: [request],
      parentClosePolicy: 'TERMINATE',
      staticSummary: runTitle(request),
      typedSearchAttributes: inheritedAttributes(request),
    });
    return { state: 'finished', summary };
  } catch (error) {
    if (error instanceof ChildWorkflowFailure) return { state: 'parked', reasons: reasonsIn(error) };
    throw error;
  }
}
