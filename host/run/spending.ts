import { setTimeout as sleep } from 'node:timers/promises';
import { Limits } from '../../core/experiment/plan.ts';
import { tryLock, type Lock } from '../system/lock.ts';
import { dataPath } from '../system/paths.ts';
import { readUserSettings } from '../system/settings.ts';
import { Run } from './run.ts';
import { knownCost, readAttempts, type Attempt } from './trial-files.ts';

type Caps = Pick<Limits, 'max_cost_usd' | 'max_trial_cost_usd'>;

/** What a run has spent, and what its trials under way may yet spend. Only the run's owner spends, so it is kept in memory. */
export class Spending {
  /** Set while the run winds down, so that a trial which is still waiting for its turn does not start. */
  isClosed = false;
  /** Aborted once paid credit has taken over. That ends the trials under way too, and for good. */
  readonly overage = new AbortController();
  private readonly run: Run;
  private attempts: Map<string, Attempt> | undefined;
  /** By trial number: the cap that it holds, or null while it has yet to get one. */
  private readonly held = new Map<number, number | null>();

  constructor(run: Run) {
    this.run = run;
  }

  note(label: string, attempt: Attempt): void {
    this.all().set(`${label}/${attempt.attempt}`, attempt);
  }

  /** When the plan's limit resets, as the last trial that met it was told. */
  limitResetsAtMs(): number {
    return Math.max(0, ...[...this.all().values()].map(({ resets_at_ms }) => resets_at_ms ?? 0));
  }

  /** Keeps a trial's place ahead of later ones, until `release`. */
  queue(trial: number): void {
    this.held.set(trial, null);
  }

  /**
   * Sets a trial's own cap aside from the run's, and gives it. Beside other trials it waits for room for a whole
   * one, after each earlier trial has had its own, as with one job. Null if the run cannot afford another trial.
   */
  async hold(trial: number, limits: Caps, signal?: AbortSignal, sharingJobs = 1): Promise<number | null> {
    for (;;) {
      const { totalUsd, dearestUsd } = this.spent(limits);
      const roomUsd = limits.max_cost_usd - totalUsd;
      // A shared budget may have no room for several whole caps. Once a few trials have shown what one costs, each
      // job takes a share that is several times the dearest. A trial that passes its share is void, and gets a larger one.
      const isShared = sharingJobs > 1 && this.all().size >= 4 && dearestUsd > 0;
      const shareUsd = isShared ? Math.max(4 * dearestUsd, roomUsd / (sharingJobs + 1)) : Infinity;
      const capUsd = Math.min(limits.max_trial_cost_usd, shareUsd);
      const others = [...this.held].flatMap(([other, usd]) => usd ?? (other < trial ? capUsd : []));
      const leftUsd = others.reduce((left, usd) => left - usd, roomUsd);
      const fits = leftUsd > 0 && leftUsd >= dearestUsd;
      if (others.length === 0 && !fits) return null;
      if (fits && (others.length === 0 || leftUsd >= capUsd)) {
        const budgetUsd = Math.min(capUsd, leftUsd);
        this.held.set(trial, budgetUsd);
        return budgetUsd;
      }
      await sleep(50, undefined, { signal });
    }
  }

  release(trial: number): void {
    this.held.delete(trial);
  }

  /** An attempt that died before reporting is charged at least as the dearest yet, else at its own cap. */
  private spent({ max_trial_cost_usd }: Caps) {
    let [totalUsd, dearestUsd] = [0, 0];
    for (const attempt of this.all().values()) {
      const { cost_estimate_usd, model_calls } = attempt.usage;
      const isUnreported = cost_estimate_usd === null && model_calls > 0;
      totalUsd += Math.max(knownCost(attempt), isUnreported ? dearestUsd || max_trial_cost_usd : 0);
      dearestUsd = Math.max(dearestUsd, knownCost(attempt));
    }
    return { totalUsd, dearestUsd };
  }

  private all(): Map<string, Attempt> {
    const { run } = this;
    return (this.attempts ??= new Map(
      run
        .trialLabels()
        .filter((label) => !run.isKept(label))
        .flatMap((label) =>
          readAttempts(run, label).map((each) => [`${label}/${each.attempt}`, each] as const),
        ),
    ));
  }
}

/** Waits for one of the user's `jobs` places for a paid trial, which all of their runs share. */
export async function takePlace(jobs: number, onWait: () => void, signal?: AbortSignal): Promise<Lock> {
  for (let waited = false; ; waited = true) {
    for (let place = 1; place <= jobs; place++) {
      const lock = tryLock(dataPath('locks', place === 1 ? 'paid-trial.lock' : `paid-trial-${place}.lock`));
      if (lock) return lock;
    }
    if (!waited) onWait();
    await sleep(50, undefined, { signal });
  }
}

/** How many paid trials the user allows at a time. */
export const jobsOf = (run: Run) => run.record().jobs ?? readUserSettings().jobs;
