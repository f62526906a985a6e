import { Context } from '@temporalio/activity';
import { StartRequest } from '../core/machine.ts';
import { runWorkflowId } from '../core/names.ts';
import { requestOf } from '../core/run.ts';
import { acceptRequest, type Machine } from '../host/machine/accept.ts';
import { handOver } from '../host/machine/handovers.ts';
import { freeWork } from './free-work.ts';
import { stillWanted } from './heartbeats.ts';

export const acceptRunActivity = (machine: Machine, onHandover: () => void) =>
  freeWork(StartRequest, async (request) => {
    await stillWanted();
    const run = await acceptRequest(machine, request);
    const record = run.record();
    // A paused run's workflow is still open, and would keep the asker from starting its own.
    const paused = Context.current().client.workflow.getHandle(runWorkflowId(record.machine, run.id));
    await paused.terminate('Resumed by a new request').catch(() => {});
    handOver(run, Context.current().info.workflowExecution?.workflowId ?? '');
    onHandover();
    return requestOf(record);
  });
