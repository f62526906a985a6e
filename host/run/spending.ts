import { setTimeout as sleep } from 'node:timers/promises';
import { Limits } from '../../core/experiment/plan.ts';
import { tryLock, type Lock } from '../system/lock.ts';
import { dataPath } from '../system/paths.ts';
import { readUserSettings } from '../system/settings.ts';
import { Run } from './run.ts';
import { isKept, readAttempts, type Attempt } from './trial-files.ts';

type Caps = Pick<Limits, 'max_cost_usd' | 'max_trial_cost_usd'>;

/** What a run has spent, and what its trials under way may yet spend. Only the run's owner spends, so it is kept in memory. */
export class Spending {
  private readonly run: Run;
  private attempts: Map<string, Attempt> | undefined;
  private readonly held = new Map<string, number>();
  private readonly stop = new AbortController();

  constructor(run: Run) {
    this.run = run;
  }

  /** Aborted once no trial may go on, since the next reply would cost money. */
  get forbidden(): AbortSignal {
    return this.stop.signal;
  }

  forbid(): void {
    this.stop.abort();
  }

  note(label: string, attempt: Attempt): void {
    this.all().set(`${label}/${attempt.attempt}`, attempt);
  }

  /** When the plan's limit resets, as the last trial that met it was told. */
  limitResetsAtMs(): number {
    return Math.max(0, ...[...this.all().values()].map(({ resets_at_ms }) => resets_at_ms ?? 0));
  }

  /**
   * Sets a trial's own cap aside from the run's, and gives it. While others are under way it waits for room for
   * a whole one, as a run of one job would have. Null if the run cannot afford another trial.
   */
  async hold(label: string, caps: Caps, signal?: AbortSignal): Promise<number | null> {
    for (;;) {
      const { totalUsd, dearestUsd } = this.spent(caps);
      const leftUsd = caps.max_cost_usd - totalUsd - [...this.held.values()].reduce((a, b) => a + b, 0);
      const fits = leftUsd > 0 && leftUsd >= dearestUsd;
      if (this.held.size === 0 && !fits) return null;
      if (fits && (this.held.size === 0 || leftUsd >= caps.max_trial_cost_usd)) {
        const budgetUsd = Math.min(caps.max_trial_cost_usd, leftUsd);
        this.held.set(label, budgetUsd);
        return budgetUsd;
      }
      await sleep(50, undefined, { signal });
    }
  }

  release(label: string): void {
    this.held.delete(label);
  }

  /** An attempt that died before reporting is charged as the dearest yet, else at its own cap. */
  private spent({ max_trial_cost_usd }: Caps) {
    let [totalUsd, dearestUsd] = [0, 0];
    for (const { usage } of this.all().values()) {
      totalUsd += usage.cost_estimate_usd ?? (usage.model_calls === 0 ? 0 : dearestUsd || max_trial_cost_usd);
      dearestUsd = Math.max(dearestUsd, usage.cost_estimate_usd ?? 0);
    }
    return { totalUsd, dearestUsd };
  }

  private all(): Map<string, Attempt> {
    const { run } = this;
    return (this.attempts ??= new Map(
      run
        .trialLabels()
        .filter((label) => !isKept(run, label))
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
