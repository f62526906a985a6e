import type { CombinedAudit } from '../core/audit/combine.ts';
import { newRunId } from '../host/runs/open.ts';
import { hostAudit } from '../worker/audit.ts';
import { workflowLink } from '../worker/connection.ts';
import { withTemporal } from '../worker/temporal.ts';
import type { AuditRequest } from '../workflows/audit.ts';
import { note } from './output.ts';
import { interruption } from './terminal.ts';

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
