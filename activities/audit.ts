import { MachineFigures } from '../core/audit/combine.ts';
import { Period } from '../core/audit/summary.ts';
import { auditMachine } from '../host/audit/audit.ts';
import { freeWork } from './free-work.ts';

/** The schema lets through counts and dates alone, and drops the rest of the audit. */
export const auditTotals = freeWork(Period.strict(), async (period) => {
  const audit = await auditMachine(null, period);
  return MachineFigures.parse({ ...audit, problem_count: audit.problems.length });
});
