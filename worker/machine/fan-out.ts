import { combineAnswers } from '../../activities/machine/activities.ts';
import { runQueue } from '../../core/names.ts';
import { decisionOf, type Question } from '../../core/run/combined.ts';
import { MachineAnswer } from '../../core/run/machines.ts';
import { runTitle } from '../../core/run/run.ts';
import { sign } from '../../host/system/signing.ts';
import { attributesFor } from '../../workflows/attributes.ts';
import type { fanOut } from '../../workflows/machine/fan-out.ts';
import type { Temporal } from '../connection.ts';
import { awaitWorkflow, startIndexed } from '../executions.ts';
import { createWorker, whileWorking } from '../runtime.ts';

/** Starts the fan-out unless it is open already. By default its queue is its own, for the asking command to serve. */
export async function startFanOut(
  temporal: Temporal,
  question: Question,
  waitMs: number,
  taskQueue = runQueue(question.run_id),
): Promise<void> {
  const { run_id: id, ref, machines, rehearsal, spare, shared } = question;
  const about = { experiment: ref.experiment, machine: machines.join(',') };
  await startIndexed(temporal, attributesFor(about), (typedSearchAttributes) =>
    temporal.client.workflow.start<typeof fanOut>('fanOut', {
      workflowId: id,
      taskQueue,
      args: [
        {
          id,
          ref,
          machines,
          rehearsal,
          waitMs,
          spare,
          shared,
          signature: sign('run', { ...ref, rehearsal, spare, shared }, machines, waitMs),
        },
      ],
      staticSummary: runTitle({ ...about, rehearsal }),
      typedSearchAttributes,
    }),
  );
}

/** Serves a fan-out until it ends. An interruption withdraws it, which pauses the run on every machine. */
export async function hostFanOut(
  temporal: Temporal,
  { run_id: id }: Question,
  signal: AbortSignal,
): Promise<void> {
  const worker = await createWorker(temporal, { taskQueue: runQueue(id), activities: { combineAnswers } });
  await whileWorking(worker, async () => {
    if ((await awaitWorkflow(temporal, id, signal)) === 'aborted')
      await temporal.client.workflow.getHandle(id).terminate('Interrupted');
  });
}

const GATE_NAMES: Record<string, string> = { runArm: 'running a trial', makeFixture: 'make fixture' };

/** What each machine is doing, in a few words. */
export function fanOutProgress({ client }: Temporal, { run_id: id, machines }: Question): Promise<string[]> {
  const describe = async (machine: string) => {
    const asking = client.workflow.getHandle(`${id}:${machine}`);
    const { status, raw } = await asking.describe();
    if (status.name === 'COMPLETED') return decisionOf(MachineAnswer.parse(await asking.result()));
    const runId = raw.pendingChildren?.[0]?.workflowId;
    if (!runId) return 'asked';
    const gate = (await client.workflow.getHandle(runId).describe()).raw.pendingActivities?.[0]?.activityType
      ?.name;
    return gate ? (GATE_NAMES[gate] ?? gate) : 'waiting';
  };
  return Promise.all(
    machines.map(async (machine) => `${machine}: ${await describe(machine).catch(() => 'asked')}`),
  );
}
