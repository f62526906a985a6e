import {
  ActivityFailure,
  ApplicationFailure,
  proxyActivities,
  TimeoutFailure,
  type ActivityOptions,
} from '@temporalio/workflow';
import * as z from 'zod';
import type { MachineActivities } from '../activities/machine-activities.ts';
import { describeCause } from '../core/errors.ts';
import { machineQueue } from '../core/names.ts';
import { CauseSchema } from '../core/run.ts';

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
