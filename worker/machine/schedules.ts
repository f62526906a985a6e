import {
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  type ScheduleUpdateOptions,
} from '@temporalio/client';
import { machineQueue } from '../../core/names.ts';
import { watchScheduleId } from '../../core/run/machines.ts';
import type { ExperimentRef } from '../../core/run/run.ts';
import { markStopped } from '../../features/watch/memory.ts';
import { sign } from '../../host/system/signing.ts';
import { machineName } from '../../host/machine/worker.ts';
import { attributesFor } from '../../workflows/attributes.ts';
import { stopWatch } from '../../workflows/machine/watch.ts';
import type { Temporal } from '../connection.ts';

/** Creates or updates a machine's watch. A tick that waits for a sleeping machine makes the later ones skip. */
export async function startWatch(
  temporal: Temporal,
  machine: string,
  ref: ExperimentRef,
  everyMs: number,
): Promise<string> {
  const scheduleId = watchScheduleId(machine, ref);
  const definition = {
    spec: { intervals: [{ every: everyMs }] },
    policies: { overlap: 'SKIP' },
    state: { paused: false },
    action: {
      type: 'startWorkflow',
      workflowType: 'watchTick',
      workflowId: scheduleId,
      taskQueue: machineQueue(machine),
      args: [{ ref: { ...ref, signature: sign('watch', ref, [machine], null) }, machine }],
      staticSummary: `watch ${ref.experiment} on ${machine}`,
      typedSearchAttributes: temporal.indexed ? attributesFor({ experiment: ref.experiment, machine }) : [],
    },
  } satisfies ScheduleUpdateOptions;
  const schedule = temporal.client.schedule.getHandle(scheduleId);
  await temporal.client.schedule
    .create({ scheduleId, ...definition })
    .catch((error: unknown) =>
      error instanceof ScheduleAlreadyRunning ? schedule.update(() => definition) : Promise.reject(error),
    );
  // The schedule loses track of a tick from `triggerImmediately`, which would overlap the next and outlive a stop.
  await schedule.trigger('SKIP');
  return scheduleId;
}

/** Returns whether there was such a schedule. Ending its tick keeps a sleeping machine from spending when it wakes. */
async function deleteSchedule({ client }: Temporal, scheduleId: string): Promise<boolean> {
  const schedule = client.schedule.getHandle(scheduleId);
  try {
    await schedule.pause();
    const { info } = await schedule.describe();
    await schedule.delete();
    for (const { workflow } of info.runningActions) {
      await client.workflow
        .getHandle(workflow.workflowId)
        .terminate('The watch was stopped')
        .catch(() => {});
    }
    return true;
  } catch (error) {
    if (error instanceof ScheduleNotFoundError) return false;
    throw error;
  }
}

export interface Watch {
  id: string;
  machine: string;
  project: string;
  experiment: string;
  every_ms: number | null;
}

export async function listWatches({ client }: Temporal): Promise<Watch[]> {
  const watches: Watch[] = [];
  for await (const { scheduleId: id, spec } of client.schedule.list()) {
    const [kind, machine, project, experiment] = id.split(':');
    if (kind === 'watch' && machine && project && experiment)
      watches.push({ id, machine, project, experiment, every_ms: spec?.intervals?.[0]?.every ?? null });
  }
  return watches;
}

/** Ends a watch, and has its machine refuse the signed request from now on. Returns whether there was one. */
export async function endWatch(temporal: Temporal, scheduleId: string): Promise<boolean> {
  const [, machine = '', project = '', experiment = ''] = scheduleId.split(':');
  const watched = { project, experiment };
  if (!(await deleteSchedule(temporal, scheduleId))) return false;
  if (machine === machineName()) markStopped(watched, Date.now());
  else
    await temporal.client.workflow.start<typeof stopWatch>('stopWatch', {
      workflowId: `stop-${scheduleId}`,
      workflowIdConflictPolicy: 'TERMINATE_EXISTING',
      taskQueue: machineQueue(machine),
      args: [{ machine, request: { ...watched, signature: sign('stop watch', watched, [machine], null) } }],
    });
  return true;
}
