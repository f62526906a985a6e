import { InputError } from '../core/errors.ts';
import { fingerprintsOf, type Fingerprint } from '../core/profiles/profile.ts';
import { listRuns, type ListedRun } from '../host/runs/list.ts';
import type { Run } from '../host/runs/run.ts';
import { resultsOf } from './results-of.ts';

/** The project's runs of the style rule that ended on valid evidence, oldest first. */
export function styleRuns(projectDir: string): ListedRun[] {
  return listRuns(projectDir).filter(
    ({ run, record }) => record.rule === 'style' && run.status().summary?.valid,
  );
}

export function fingerprintsOfRun(run: Run): Fingerprint[] {
  const results = resultsOf(run);
  if (results.plan.rule === 'style' && results.verdict.valid) return fingerprintsOf(results);
  throw new InputError({
    problem: `${run.id} ${results.plan.rule === 'style' ? 'ended without valid evidence' : 'is not a run of the style rule'}.`,
    remedy: 'Take another from `calibrate history`, or make one with `calibrate run style`.',
  });
}
