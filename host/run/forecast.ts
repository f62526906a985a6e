import type { Agents } from '../../agents/agent.ts';
import { armsOf, Plan } from '../../core/experiment/plan.ts';
import { forecastRun, type Forecast } from '../../core/forecast/forecast.ts';
import { readUserSettings } from '../system/settings.ts';
import { reusableTrials, stillReusable } from './kept.ts';
import { pastRuns } from './list.ts';
import type { Reading } from './store.ts';

/** What a plan is likely to take on this machine, given what the user has already paid for. */
export async function forecastHere(
  agents: Agents,
  plan: Plan,
  projectDir: string,
  {
    jobs = readUserSettings().jobs,
    fresh = false,
  }: { jobs?: number | undefined; fresh?: boolean | undefined } = {},
): Promise<Forecast> {
  const past = pastRuns(projectDir);
  const kept: Record<string, number> = {};
  for (const { task } of fresh
    ? []
    : await stillReusable(agents, reusableTrials(plan, projectDir, past), projectDir))
    kept[task] = (kept[task] ?? 0) + 1;
  const rates = weeklySharePerUsd(past.map((run) => run.stored.graded));
  const weeklyRates = (model: string) =>
    Object.fromEntries(
      agents
        .of(armsOf(plan).find((arm) => arm.model === model) ?? plan.baseline)
        .windows(model)
        .flatMap(({ name }) => (rates[name] ? [[name, rates[name]]] : [])),
    );
  return forecastRun(plan, past, { jobs, kept, weeklyRates });
}

/** Across a longer gap, much of the change may be the user's own work. */
const LONGEST_GAP_MS = 10 * 60_000;

/**
 * By weekly window, how far it filled for each dollar, from one trial of a run to the next. The user's other work in
 * that time counts too, so it errs high. A window is absent until the client has reported it moving.
 */
export function weeklySharePerUsd(runs: Reading[][]): Record<string, number> {
  const sums: Record<string, { share: number; usd: number }> = {};
  for (const run of runs) {
    const last: Record<string, { used: number; endedMs: number }> = {};
    for (const { trial, started_at = '', weekly_use = {} } of run) {
      const startedMs = Date.parse(started_at);
      for (const [name, used] of Object.entries(weekly_use)) {
        const before = last[name];
        // A window that emptied on the way has been reset.
        const isComparable =
          before && used > before.used - RESET_DROP && startedMs - before.endedMs < LONGEST_GAP_MS;
        const sum = (sums[name] ??= { share: 0, usd: 0 });
        if (isComparable) {
          sum.share += used - before.used;
          sum.usd += trial.cost_estimate_usd ?? 0;
        }
        last[name] = { used, endedMs: startedMs + 60_000 * (trial.wall_clock_minutes ?? 0) };
      }
    }
  }
  return Object.fromEntries(
    Object.entries(sums).flatMap(([name, { share, usd }]) =>
      share > 0 && usd > 0 ? [[name, share / usd]] : [],
    ),
  );
}

/** Trials that run side by side report a little out of order. */
const RESET_DROP = 0.05;
