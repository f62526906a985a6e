import * as z from 'zod';
import { describeCause } from '../../core/errors.ts';
import { hanging, oneLine } from '../../core/printable.ts';
import { METERED_NOTICE } from '../../core/report/money.ts';
import { spendingNote } from '../../core/report/parked.ts';
import { exitCodeOf, isLive } from '../../core/run/life.ts';
import type { RunSummary } from '../../core/run/run.ts';
import { dollars, shareOfWeek } from '../../core/text.ts';
import type { Run } from '../../host/run/run.ts';
import { note, print, printJson } from './output.ts';

/** A summary as `--json` prints it, with the rule's own keys beside the others. */
function summaryJson({ details, ...summary }: RunSummary): Record<string, unknown> {
  return { ...details, ...summary };
}

export function noteFindings(run: Run): void {
  const { summary } = run.status();
  const { rehearsal } = run.record();
  if (!summary) return;
  const table = z.array(z.string()).catch([]).parse(summary.details['table']);
  for (const line of [
    summary.summary,
    ...table,
    ...summary.reasons,
    ...summary.warnings.map((text) => `Warning: ${text}`),
  ])
    note(`${rehearsal ? 'REHEARSAL ' : ''}${oneLine(line)}`);
  if (summary.weekly_share)
    note(`This run used ${shareOfWeek(summary.weekly_share)} of your weekly allowance.`);
}

/** Says how a run ended, and gives the exit code. */
export function showOutcome(run: Run, asJson: boolean): number {
  const status = run.status();
  const { summary, causes } = status;
  const state = isLive(status.state) ? 'paused' : status.state;
  const { rehearsal, metered } = run.record();
  if (summary && state !== 'cancelled') {
    const report = run.path('report.md');
    noteFindings(run);
    if (metered)
      note(`${METERED_NOTICE} By the client's estimate this run cost ${dollars(summary.cost_estimate_usd)}.`);
    if (asJson) printJson({ ...summaryJson(summary), state, report });
    else print(`DECISION: ${summary.decision}${rehearsal ? ' (REHEARSAL)' : ''}\nReport: ${report}`);
    return exitCodeOf(status);
  }

  const reasons =
    state === 'parked'
      ? causes.map(describeCause)
      : [
          state === 'cancelled'
            ? `${run.id} was cancelled.`
            : `${run.id} is paused. Finished trials are kept: run it again${metered ? ' with --metered' : ''} to resume.`,
        ];
  if (state === 'parked') {
    for (const reason of reasons) note(`PARKED: ${hanging(reason)}`);
    note(`${spendingNote(run.hasAttempts(), metered)} See ${run.path('PARKED.md')}`);
  } else note([...reasons, ...(metered ? [METERED_NOTICE] : [])].join('\n'));
  if (asJson)
    printJson({
      run_id: run.id,
      decision: null,
      valid: false,
      reasons,
      pairs: 0,
      rehearsal,
      ...(metered && { metered }),
      state,
    });
  return exitCodeOf(status);
}
