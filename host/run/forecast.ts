import { forecastRun, type Forecast } from '../../core/experiment/forecast.ts';
import { Plan } from '../../core/experiment/plan.ts';
import { TrialResult } from '../../core/run/trial.ts';
import { readUserSettings } from '../system/settings.ts';
import { lendableTrials } from './kept.ts';
import { pastRuns } from './list.ts';

/** What a plan is likely to take on this machine, given what the user has already paid for. */
export function forecastHere(
  plan: Plan,
  projectDir: string,
  {
    jobs = readUserSettings().jobs,
    fresh = false,
  }: { jobs?: number | undefined; fresh?: boolean | undefined } = {},
): Forecast {
  const past = pastRuns(projectDir);
  const kept: Record<string, number> = {};
  for (const { task } of fresh ? [] : lendableTrials(plan, projectDir, past))
    kept[task] = (kept[task] ?? 0) + 1;
  const graded = past.map((run) => run.stored.graded);
  return forecastRun(plan, past, { jobs, kept, weeklySharePerUsd: weeklySharePerUsd(graded) });
}

/**
 * How far the weekly window filled for each dollar, between the trials of each run. The user's other work in that
 * time counts too, so it errs high. Undefined until the client has reported the window moving.
 */
export function weeklySharePerUsd(
  runs: { trial: TrialResult; weekly_use?: number | undefined }[][],
): number | undefined {
  let [share, usd] = [0, 0];
  for (const run of runs) {
    const [first, ...later] = run.filter(({ weekly_use }) => weekly_use !== undefined);
    const moved = (later.at(-1)?.weekly_use ?? -1) - (first?.weekly_use ?? 0);
    // A window that emptied on the way has been reset, and says nothing.
    if (moved < 0 || later.some(({ weekly_use = 0 }) => weekly_use < (first?.weekly_use ?? 0))) continue;
    share += moved;
    usd += later.reduce((total, { trial }) => total + (trial.cost_estimate_usd ?? 0), 0);
  }
  return share > 0 && usd > 0 ? share / usd : undefined;
}
