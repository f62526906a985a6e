import type { TrialResult } from '../../trial.ts';
import type { CanaryTerms } from './terms.ts';

/** One task of a check. A loss is a failure of the candidate where the baseline passes. */
export interface Check {
  task: string;
  candidatePassed: boolean;
  lost: boolean;
  statistic: number;
}

/** A CUSUM of likelihood ratios. While losses are no commoner than usual, it takes `alarm_at` tasks on average to get there. */
export function nextStatistic(statistic: number, lost: boolean, terms: CanaryTerms): number {
  const { usual_loss_rate: usual, alarming_loss_rate: alarming } = terms;
  return Math.max(1, statistic) * (lost ? alarming / usual : (1 - alarming) / (1 - usual));
}

/** The tasks that these trials settled. The baseline runs only after a failure. */
export function checksOf(terms: CanaryTerms, trials: TrialResult[]): Check[] {
  let statistic = terms.carried;
  return trials
    .filter(({ arm, passed }) => arm !== terms.candidate || passed)
    .map(({ task, arm, passed }) => {
      const candidatePassed = arm === terms.candidate;
      const lost = !candidatePassed && passed;
      statistic = nextStatistic(statistic, lost, terms);
      return { task, candidatePassed, lost, statistic };
    });
}
