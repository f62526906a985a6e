import { randomUUID } from 'node:crypto';
import { defaultPayloadConverter } from '@temporalio/common';
import { CONTACT_MS } from '../../activities/machine/activities.ts';
import { machineQueue } from '../../core/names.ts';
import { MachineReport, presenceWorkflowId } from '../../core/run/machines.ts';
import { sign } from '../../host/system/signing.ts';
import type { presence, survey } from '../../workflows/machine/presence.ts';
import type { Temporal } from '../connection.ts';

const SURVEY_TIMEOUT_MS = 8000;

export const isRecent = ({ at }: MachineReport) => Date.now() - Date.parse(at) < 3 * CONTACT_MS;

export async function announcePresence({ client }: Temporal, machine: string): Promise<void> {
  await client.workflow.start<typeof presence>('presence', {
    workflowId: presenceWorkflowId(machine),
    workflowIdConflictPolicy: 'TERMINATE_EXISTING',
    taskQueue: machineQueue(machine),
    args: [machine],
    staticSummary: `the worker on ${machine}`,
  });
}

/** What a machine last left with the server. Its `at` is the last contact. */
export async function lastReport({ client }: Temporal, machine: string): Promise<MachineReport | undefined> {
  const description = await client.workflow
    .getHandle(presenceWorkflowId(machine))
    .describe()
    .catch(() => undefined);
  const payload = description?.raw.pendingActivities?.[0]?.heartbeatDetails?.payloads?.[0];
  return payload && MachineReport.safeParse(defaultPayloadConverter.fromPayload(payload)).data;
}

export async function knownMachines({ client }: Temporal): Promise<string[]> {
  const names = new Set<string>();
  for await (const { workflowId } of client.workflow.list({
    query: "WorkflowType = 'presence' AND ExecutionStatus = 'Running'",
  })) {
    names.add(workflowId.replace(/:worker$/, ''));
  }
  return [...names].sort();
}

/** A machine's report as it is now, or undefined if it does not answer soon. */
export async function liveReport(
  { client, namespace }: Temporal,
  machine: string,
): Promise<MachineReport | undefined> {
  const workflowId = `${machine}:survey-${randomUUID().slice(0, 8)}`;
  const options = {
    workflowId,
    taskQueue: machineQueue(machine),
    workflowExecutionTimeout: SURVEY_TIMEOUT_MS,
  };
  const answer = await client.workflow
    .execute<typeof survey>('survey', {
      ...options,
      args: [{ machine, signature: sign('survey', {}, [machine], 0) }],
    })
    .catch(() => undefined);
  // Otherwise each `status` would stay among the runs in the UI for a year.
  await client.workflowService
    .deleteWorkflowExecution({ namespace, workflowExecution: { workflowId } })
    .catch(() => {});
  return MachineReport.safeParse(answer).data;
}
