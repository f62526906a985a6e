import {
  ActivityFailure,
  ChildWorkflowFailure,
  executeChild,
  proxyActivities,
  TimeoutFailure,
  type ActivityOptions,
} from '@temporalio/workflow';
import type { MachineActivities } from '../../activities/machine/activities.ts';
import { machineQueue, runQueue, runWorkflowId } from '../../core/names.ts';
import type { MachineAnswer } from '../../core/run/machines.ts';
import { runTitle, type RunRequest } from '../../core/run/run.ts';
import { reasonsIn } from '../input.ts';
import type { calibrate } from '../run/calibrate.ts';
import { inheritedAttributes } from '../ui.ts';

/** The activities on a machine's own queue. */
export function onMachine(machine: string, options: ActivityOptions): MachineActivities {
  return proxyActivities<MachineActivities>({ taskQueue: machineQueue(machine), ...options });
}

export function isSilence(error: unknown): boolean {
  return error instanceof ActivityFailure && error.cause instanceof TimeoutFailure;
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
