import { ExplainedError } from '../../core/errors.ts';
import { runQueue } from '../../core/names.ts';
import type { CombinedAudit } from '../../features/audit/combine.ts';
import { sign } from '../../host/system/signing.ts';
import { ATTRIBUTES } from '../../workflows/attributes.ts';
import type { audit, AuditRequest } from '../../workflows/machine/audit.ts';
import type { Temporal } from '../connection.ts';
import { awaitWorkflow, startIndexed } from '../executions.ts';
import { createWorker, whileWorking } from '../runtime.ts';

/** Starts an audit of several machines and serves it until it ends. An interruption withdraws it. */
export async function hostAudit(
  temporal: Temporal,
  id: string,
  request: AuditRequest,
  signal: AbortSignal,
): Promise<CombinedAudit> {
  const { workflow } = temporal.client;
  const machines = request.machines.join(',');
  const worker = await createWorker(temporal, { taskQueue: runQueue(id), activities: {} });
  return whileWorking(worker, async () => {
    await startIndexed(temporal, [{ key: ATTRIBUTES.machine, value: machines }], (typedSearchAttributes) =>
      workflow.start<typeof audit>('audit', {
        workflowId: id,
        taskQueue: runQueue(id),
        args: [
          {
            ...request,
            signature: sign('audit', request.period, request.machines, 2 * request.waitMs + 3_600_000),
          },
        ],
        // Nobody resumes an audit whose command was killed, so it must close by itself.
        workflowExecutionTimeout: 2 * (request.waitMs + 3_600_000),
        staticSummary: `audit of ${machines}`,
        typedSearchAttributes,
      }),
    );
    const end = await awaitWorkflow(temporal, id, signal);
    if (end === 'aborted') await workflow.getHandle(id).terminate('Interrupted');
    signal.throwIfAborted();
    if (typeof end === 'object' && 'result' in end) return end.result as CombinedAudit;
    throw new ExplainedError({
      problem: `The workflow ${id} ended without figures.`,
      remedy: 'Run the audit again.',
    });
  });
}
