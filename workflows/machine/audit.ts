import { ActivityFailure, isCancellation } from '@temporalio/workflow';
import * as z from 'zod';
import { Name } from '../../core/names.ts';
import { SIGNED } from '../../core/run/machines.ts';
import {
  combineAudits,
  MachineFigures,
  type CombinedAudit,
  type MachineSummary,
} from '../../features/audit/combine.ts';
import { Period } from '../../features/audit/summary.ts';
import { checkedInput, reasonsIn } from '../input.ts';
import { createUiDetails } from '../ui.ts';
import { isSilence, onMachine } from './requests.ts';

const AuditRequest = z.strictObject({
  machines: z.array(Name).min(1).max(50),
  period: Period.strict(),
  waitMs: z.number().min(1),
  ...SIGNED,
});
export type AuditRequest = z.infer<typeof AuditRequest>;

/** `audit --on`: each machine's totals, asked for side by side, and their sum. */
export async function audit(input: AuditRequest): Promise<CombinedAudit> {
  const request = checkedInput(AuditRequest, input);
  const details = createUiDetails(`audit of ${request.machines.join(', ')}`);
  const answers = [...new Set(request.machines)].map(async (machine): Promise<[string, MachineSummary]> => {
    details.show(machine, 'asked');
    const answer = await ask(machine, request);
    details.show(
      machine,
      answer.verified ? `${answer.totals.total_tokens} tokens` : `UNVERIFIED. ${answer.reason}`,
    );
    return [machine, answer];
  });
  return combineAudits(Object.fromEntries(await Promise.all(answers)), request.period);
}

async function ask(machine: string, { period, waitMs, signature }: AuditRequest): Promise<MachineSummary> {
  // The wait is for the machine to turn up. One that is reading its transcripts may take longer.
  const { auditTotals } = onMachine(machine, {
    scheduleToStartTimeout: waitMs,
    startToCloseTimeout: '30m',
    heartbeatTimeout: '10s',
    retry: { maximumAttempts: 2 },
    summary: `audit ${machine}`,
  });
  try {
    const figures = MachineFigures.safeParse(await auditTotals({ ...period, signature })).data;
    if (figures) return { verified: true, ...figures };
    return { verified: false, reason: 'Its answer cannot be read. Run one release on every machine.' };
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    const silent = `It did not answer within ${Math.round(waitMs / 1000)} s. Is \`calibrate worker\` or \`serve\` running there?`;
    return { verified: false, reason: isSilence(error) ? silent : reasonsIn(error).join(' ') };
  }
}
