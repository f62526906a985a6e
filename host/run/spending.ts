// The guards on a paid trial that only its own machine can keep.
import { setTimeout as sleep } from 'node:timers/promises';
import { ExplainedError } from '../../core/errors.ts';
import type { Limits } from '../../core/experiment/limits.ts';
import { armsOf, type Plan } from '../../core/experiment/plan.ts';
import { reserveWait, WEEK_MS, type PlanWindow, type Wait } from '../../core/run/allowance.ts';
import type { Asked } from '../../core/run/life.ts';
import { plural } from '../../core/text.ts';
import { listFolder } from '../system/files.ts';
import { isLocked, tryLock, type Lock } from '../system/lock.ts';
import { dataPath } from '../system/paths.ts';
import { readUserSettings, settingsPath } from '../system/settings.ts';
import type { Run } from './run.ts';
import { scheduledAttempts } from './store.ts';
import { knownCost, readAttempts, type Attempt } from './trial-files.ts';

/** What a run has spent. Only its owner spends, so it is kept in memory. */
export class Spending {
  /** Aborted once paid credit has taken over. That ends the trials under way too, and for good. */
  readonly overage = new AbortController();
  private readonly run: Run;
  private plan: Plan | undefined;
  private attempts: Attempt[] | undefined;

  constructor(run: Run) {
    this.run = run;
  }

  /** Call once the attempt is on disk. */
  add(attempt: Attempt): void {
    this.attempts?.push(attempt);
  }

  /** When the plan's limit resets, as the trials that met it since `since` were told. */
  limitResetsAtMs(since = ''): number {
    const met = this.all().filter(({ started_at }) => started_at >= since);
    return Math.max(0, ...met.map(({ resets_at_ms }) => resets_at_ms ?? 0));
  }

  /** An attempt that died before reporting is charged at least as the dearest yet, else at its own cap. */
  total({ max_trial_cost_usd }: Limits): { spentUsd: number; dearestUsd: number } {
    let [spentUsd, dearestUsd] = [0, 0];
    for (const attempt of this.all()) {
      const { cost_estimate_usd, model_calls } = attempt.usage;
      const isUnreported = cost_estimate_usd === null && model_calls > 0 && this.hasPrices();
      spentUsd += Math.max(knownCost(attempt), isUnreported ? dearestUsd || max_trial_cost_usd : 0);
      dearestUsd = Math.max(dearestUsd, knownCost(attempt));
    }
    return { spentUsd, dearestUsd };
  }

  /** Without them no trial has a cost, and the forecast says that no cap in dollars holds. */
  private hasPrices(): boolean {
    this.plan ??= this.run.plan();
    return !this.plan || armsOf(this.plan).every(({ prices }) => prices !== null);
  }

  private all(): Attempt[] {
    const { run } = this;
    return (this.attempts ??= run
      .trialLabels()
      .flatMap((label) => (run.isKept(label) ? [] : readAttempts(run, label))));
  }
}

/** How many paid trials the user allows at a time. */
export function jobsOf(run: Run): number {
  return run.record().jobs ?? readUserSettings().jobs;
}

/** The most that this machine pays for a run. A member of a shared study may ask for less than the plan allows. */
export const capOf = (run: Run, { limits }: Plan) =>
  Math.min(limits.max_cost_usd, run.record().max_cost_usd ?? Infinity);

/** Short enough that a run which ends meanwhile is not held up. */
const SLOT_PATIENCE_MS = 10_000;

/** One of the user's `jobs` slots for a paid trial, which all of their runs share. Undefined if none comes free soon. */
export async function acquireJobSlot(jobs: number, signal?: AbortSignal): Promise<Lock | undefined> {
  for (
    const deadline = Date.now() + SLOT_PATIENCE_MS;
    Date.now() < deadline;
    await sleep(50, undefined, { signal })
  ) {
    for (let slot = jobs; slot > 0; slot--) {
      const lock = tryLock(dataPath('locks', `paid-trial-${slot}.lock`));
      if (lock) return lock;
    }
  }
  return undefined;
}

/** How many of the user's paid trials are under way, in any run. */
export function trialsUnderWay(): number {
  return listFolder(dataPath('locks')).filter(
    (name) => name.startsWith('paid-trial-') && isLocked(dataPath('locks', name)),
  ).length;
}

/** The wait for the plan's limit or the user's reserve, if one is reached. */
export function allowanceWait(
  run: Run,
  { limits }: Plan,
  spending: Spending,
  windows: PlanWindow[],
): Wait | undefined {
  const { reserve_percent, asked_at } = run.record();
  const waitAt = (reservePercent: number) => {
    // With no reserve at all, the user wants to see whether a limit has been lifted early.
    const untilMs = spending.limitResetsAtMs(
      reservePercent === 100 && reserve_percent === 100 ? asked_at : '',
    );
    return untilMs > Date.now()
      ? { reason: 'The plan limit is reached.', untilMs }
      : reserveWait(windows, reservePercent, Date.now());
  };
  const usual = waitAt(limits.reserve_percent);
  if (reserve_percent === null) return usual;
  if (reserve_percent < limits.reserve_percent) return waitAt(reserve_percent);

  // A higher reserve is a waiver, which lasts until what it was first needed for has reset.
  const { waiverEndsMs } = run.status();
  if (waiverEndsMs === undefined && usual) run.send({ type: 'waive', until_ms: usual.untilMs });
  return Date.now() < (waiverEndsMs ?? Infinity) ? waitAt(reserve_percent) : usual;
}

/** Takes back what the user waived when they last asked for a run. Whoever takes it up again must say so anew. */
export function withoutWaivers(run: Run): Asked {
  const { reserve_percent } = run.record();
  const isLowered = reserve_percent !== null && reserve_percent < (run.plan()?.limits.reserve_percent ?? 0);
  return { credits_enabled: false, reserve_percent: isLowered ? reserve_percent : null };
}

/** The wait until this many more scheduled trials fit under the weekly cap. Throws if they never will. */
export function weeklyCapWait(wanted: number): Wait | undefined {
  const cap = readUserSettings().scheduled_trials_per_week;
  const now = Date.now();
  const untilMs = whenTrialsFit(scheduledAttempts(now - WEEK_MS), cap, wanted, now);
  const reason = `Scheduled runs may spend ${plural(cap, 'trial')} a week, and ${wanted} more would pass that.`;
  if (untilMs === null) throw new ExplainedError({ problem: reason, remedy: raiseCap() });
  return untilMs > now ? { reason, untilMs } : undefined;
}

export const raiseCap = () => `Run it by hand, or raise scheduled_trials_per_week in ${settingsPath()}.`;

function withinWeek(startedMs: number[], nowMs: number): number[] {
  return startedMs.filter((started) => started > nowMs - WEEK_MS).sort((a, b) => a - b);
}

/** When `wanted` more trials fit under the weekly cap. Null if they never will. */
export function whenTrialsFit(
  startedMs: number[],
  cap: number,
  wanted: number,
  nowMs: number,
): number | null {
  if (wanted > cap) return null;
  const recent = withinWeek(startedMs, nowMs);
  const mustExpire = recent[recent.length + wanted - cap - 1];
  return mustExpire === undefined ? nowMs : mustExpire + WEEK_MS;
}
