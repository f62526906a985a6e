import { ChildWorkflowFailure, executeChild } from '@temporalio/workflow';
import type { MachineAnswer } from '../core/machine.ts';
import { runQueue, runWorkflowId } from '../core/names.ts';
import { runTitle, type RunRequest } from '../core/run.ts';
import { inheritedAttributes } from './board.ts';
import type { calibrate } from './calibrate.ts';
import { reasonsIn } from './machines.ts';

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
