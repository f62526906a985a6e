import { describeChange, isInForce } from '../../core/apply/settings-file.ts';
import type { RunSummary } from '../../core/run.ts';
import { shellQuote } from '../../core/text.ts';
import { notify } from '../notify.ts';
import type { Run } from '../runs/run.ts';
import { listApplications, readSettings, type Application } from './applications.ts';

/** Tells the user that a canary has revoked a verdict, wherever they are. */
export async function raiseAlarm(run: Run, summary: RunSummary): Promise<void> {
  if (summary.details['alarm'] !== true || summary.rehearsal) return;
  const live = liveSettings(run.projectDir, summary.experiment);
  for (const text of live) run.tell({ kind: 'note', text });
  await notify({
    kind: 'revoked',
    title: `calibrate: ${summary.experiment} on ${summary.machine} is revoked`,
    message: [summary.summary, ...live, `Report: ${run.path('report.md')}`].join(' '),
  });
}

/** For each of an experiment's applied verdicts that is still in a settings file: where, and how to undo it. */
export function liveSettings(projectDir: string, experiment: string): string[] {
  return listApplications()
    .filter((application) => application.project_dir === projectDir && application.experiment === experiment)
    .filter(isLive)
    .map(({ file, changes, scope }) => {
      const undo = `calibrate -C ${shellQuote(projectDir)} apply ${experiment} --undo${scope === 'user' ? ' --user' : ''}`;
      return `The setting is still live in ${file} (${changes.map(describeChange).join('; ')}). Undo it with \`${undo}\`.`;
    });
}

function isLive({ file, changes }: Application): boolean {
  try {
    const settings = readSettings(file);
    return changes.some((change) => isInForce(settings, change));
  } catch {
    // A file that cannot be read must not silence an alarm.
    return true;
  }
}
