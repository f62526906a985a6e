import { expectComparison } from '../../agents/shared/executables.ts';
import type { RunSummary } from '../../core/run/run.ts';
import { notify } from '../../host/machine/notify.ts';
import type { Run } from '../../host/run/run.ts';
import { describeApplication, liveApplications, undoCommand } from './applications.ts';

/** Tells the user that a canary has revoked a verdict, wherever they are. */
export async function raiseAlarm(run: Run, summary: RunSummary): Promise<void> {
  if (summary.details['alarm'] !== true || summary.rehearsal) return;
  const live = liveApplications(run.projectDir, summary.experiment).map(
    (application) =>
      `The setting is still live in ${describeApplication(application)}. To undo it, run \`${undoCommand(application)}\` in ${run.projectDir}.`,
  );
  for (const text of live) run.tell({ kind: 'note', text });
  const command = summary.details['compare_command'];
  const comparison =
    typeof command === 'string'
      ? [`To see whether the upgrade is the cause, run \`${command}\` in ${run.projectDir}.`]
      : [];
  if (comparison.length > 0) expectComparison();
  await notify({
    kind: 'revoked',
    title: `The verdict of ${summary.experiment} on ${summary.machine} is revoked`,
    message: [summary.summary, ...live, ...comparison, `Report: ${run.path('report.md')}`].join(' '),
  });
}
