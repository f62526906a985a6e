import { note } from '../../../client/terminal/output.ts';
import { interruption } from '../../../client/terminal/prompts.ts';
import type { CombinedAudit } from '../../../features/audit/combine.ts';
import { newRunId } from '../../../host/run/open.ts';
import { workflowLink } from '../../../worker/connection.ts';
import { hostAudit } from '../../../worker/machine/audit.ts';
import { withTemporal } from '../../../worker/temporal.ts';
import type { AuditRequest } from '../../../workflows/machine/audit.ts';

/** `audit --on`. It is a module of its own so that an audit of one machine does not load Temporal. */
export function auditOn(request: AuditRequest): Promise<CombinedAudit & { workflow_id: string }> {
  const signal = interruption();
  return withTemporal(async (temporal) => {
    const id = newRunId('audit', false);
    const link = workflowLink(temporal, id);
    note(`Asking ${request.machines.join(', ')}${link ? `. Temporal UI: ${link}` : ''}`);
    const combined = await hostAudit(temporal, id, request, signal);
    for (const [name, machine] of Object.entries(combined.machines))
      if (!machine.verified) note(`${name}: UNVERIFIED. ${machine.reason}`);
    return { ...combined, workflow_id: id };
  });
}
