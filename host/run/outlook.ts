// What a run has used of the user's week, and how long it has to go, as its own and earlier trials suggest.

import { armsOf } from '../../core/experiment/plan.ts';
import { earlierTrials } from '../../core/forecast/earlier-trials.ts';
import { spareEndMs, WEEK_MS, type PlanWindow } from '../../core/run/allowance.ts';
import { duration, shareOfWeek } from '../../core/text.ts';
import type { RunContext } from './context.ts';
import { weeklySharePerUsd } from './forecast.ts';
import { pastRuns } from './list.ts';
import { jobsOf } from './spending.ts';

/** By weekly window, the share of it that a dollar uses. The earlier runs are read once. */
async function weeklyRates(context: RunContext): Promise<Record<string, number>> {
  const { run } = context;
  const earlier = await context.once('earlier trials', async () =>
    pastRuns(run.projectDir).flatMap(({ plan, stored }) => (plan.run_id === run.id ? [] : [stored.graded])),
  );
  return weeklySharePerUsd([...earlier, context.readings()]);
}

/** Of the weekly windows that bind the run's arms, the one that it fills fastest, with the share that a dollar uses. */
async function tightestWeek(
  context: RunContext,
): Promise<{ week: PlanWindow; perUsd: number | undefined } | undefined> {
  const { plan } = context;
  if (plan.metered || plan.rehearsal) return undefined;
  const rates = await weeklyRates(context);
  return armsOf(plan)
    .flatMap(({ name }) => context.agent(name).windows(context.modelOf(name)))
    .flatMap((week) => (week.isWeekly ? { week, perUsd: rates[week.name] } : []))
    .sort((a, b) => (b.perUsd ?? 0) - (a.perUsd ?? 0))[0];
}

export async function weeklyShareUsed(context: RunContext): Promise<number | undefined> {
  const perUsd = (await tightestWeek(context))?.perUsd;
  return perUsd && perUsd * context.spending.total(context.plan.limits).spentUsd;
}

/** The mean cost and minutes of a trial: the run's own, or before it has any, what the user's earlier ones suggest. */
async function usualTrial(context: RunContext): Promise<{ usd: number; minutes: number } | undefined> {
  const { run, plan } = context;
  const own = context.readings().map(({ trial }) => trial);
  if (own.length > 0) {
    const mean = (key: 'cost_estimate_usd' | 'wall_clock_minutes') =>
      own.reduce((sum, trial) => sum + (trial[key] ?? 0), 0) / own.length;
    return { usd: mean('cost_estimate_usd'), minutes: mean('wall_clock_minutes') };
  }
  const earlier = await context.once('expectations', async () =>
    earlierTrials(plan, pastRuns(run.projectDir)),
  );
  return earlier.count > 0
    ? { usd: earlier.usd(plan.baseline.name), minutes: earlier.minutes(plan.baseline.name) }
    : undefined;
}

/** Until the user's trials have shown better. It is on the high side, since it only makes a run wait. */
const UNKNOWN_TRIAL_SHARE = 0.02;

export async function weeklyShareOfTrial(context: RunContext): Promise<number> {
  const [perUsd, usd] = [(await tightestWeek(context))?.perUsd, (await usualTrial(context))?.usd];
  return perUsd && usd ? perUsd * usd : UNKNOWN_TRIAL_SHARE;
}

/** To follow the rule's own line. `jobs` are those of all the machines that take part. */
export async function describeOutlook(context: RunContext, pairsLeft: number, jobs: number): Promise<string> {
  const { run, plan } = context;
  const trialsLeft = pairsLeft * (plan.rule === 'compare' ? armsOf(plan).length : 2);
  const [usual, tightest, used] = [
    await usualTrial(context),
    await tightestWeek(context),
    await weeklyShareUsed(context),
  ];
  const needed =
    usual && tightest?.perUsd && trialsLeft * Math.min(1, jobsOf(run) / jobs) * usual.usd * tightest.perUsd;
  const price =
    needed && used !== undefined
      ? [`It has used ${shareOfWeek(used)} of your week, and needs ${shareOfWeek(needed)} more.`]
      : [];
  const workMs = usual ? (60_000 * usual.minutes * trialsLeft) / jobs : 0;
  if (!run.record().spare || !tightest)
    return [...(usual ? [`About ${duration(workMs / 1000)} left.`] : []), ...price].join(' ');

  const { week, perUsd = 0 } = tightest;
  const thisWeek = context
    .readings()
    .filter(({ started_at = '' }) => Date.parse(started_at) > week.resetsAtMs - WEEK_MS);
  const ours = perUsd * thisWeek.reduce((sum, { trial }) => sum + (trial.cost_estimate_usd ?? 0), 0);
  const endMs = spareEndMs(week, ours, needed || 0, Date.now());
  if (endMs === undefined)
    return ['At your present pace no allowance is spare, so it has no end in sight.', ...price].join(' ');
  const day = new Date(Math.max(endMs, Date.now() + workMs)).toDateString();
  return [
    needed
      ? `It expects to end about ${day}.`
      : `It expects to end on ${day} at the earliest; its first trials will show when.`,
    ...price,
  ].join(' ');
}
