import { ActivityFailure, isCancellation, setCurrentDetails, TimeoutFailure } from '@temporalio/workflow';
import * as z from 'zod';
import { Name } from '../../core/names.ts';
import { HOW_TO_RUN, SIGNED, type MachineAnswer } from '../../core/run/machines.ts';
import { ExperimentRef } from '../../core/run/run.ts';
import { checkedInput, reasonsIn } from '../input.ts';
import { isSilence, onMachine, runAsChild } from './requests.ts';

export const Ask = z.strictObject({
  ref: ExperimentRef,
  machine: Name,
  rehearsal: z.boolean(),
  waitMs: z.number().min(1),
  ...HOW_TO_RUN,
  ...SIGNED,
});
type Ask = z.infer<typeof Ask>;

/** One machine's part in `run --on`. It is a workflow of its own because closing it is what withdraws the request. */
export async function askMachine(input: Ask): Promise<MachineAnswer> {
  const { ref, machine, rehearsal, waitMs, ...asked } = checkedInput(Ask, input);
  const unverified = (what: string): MachineAnswer => ({
    state: 'unverified',
    reasons: [`It ${what}, so its request was withdrawn.`],
  });
  const seconds = Math.round(waitMs / 1000);
  try {
    setCurrentDetails(`Waiting up to ${seconds} s for ${machine}`);
    const { acceptRun } = onMachine(machine, {
      scheduleToCloseTimeout: waitMs,
      heartbeatTimeout: '10s',
      summary: `ask ${machine}`,
    });
    const request = await acceptRun({ ...ref, rehearsal, origin: 'remote', ...asked });
    setCurrentDetails(`${machine} is running ${request.runId}`);
    const silence = untilSilent(machine, waitMs).then(() =>
      unverified(`went silent for ${seconds} s in mid-run, and keeps its finished trials`),
    );
    return await Promise.race([runAsChild(request), silence]);
  } catch (error) {
    if (isSilence(error)) return unverified(`did not answer within ${seconds} s`);
    if (error instanceof ActivityFailure && !isCancellation(error))
      return { state: 'parked', reasons: reasonsIn(error) };
    throw error;
  }
}

async function untilSilent(machine: string, waitMs: number): Promise<void> {
  for (let deadline = Date.now() + waitMs; Date.now() < deadline;) {
    try {
      await onMachine(machine, {
        scheduleToStartTimeout: deadline - Date.now(),
        startToCloseTimeout: '365d',
        heartbeatTimeout: '10s',
        retry: { maximumAttempts: 1 },
        summary: `keep in touch with ${machine}`,
      }).attend(undefined);
    } catch (error) {
      if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
      // A task that never had a heartbeat went to a dead connection, and is no sign of life.
      const wasHeard = !(error.cause instanceof TimeoutFailure) || Boolean(error.cause.lastHeartbeatDetails);
      if (wasHeard) deadline = Date.now() + waitMs;
    }
  }
}
