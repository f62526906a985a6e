import * as z from 'zod';
import type { Plan } from '../../experiment/plan.ts';
import type { TrialResult } from '../../run/trial.ts';
import type { PastRun } from '../rule.ts';
import { lineageOf } from '../study/question.ts';

export const CanaryTerms = z.object({
  /** The study whose verdict is watched, and the candidate that it approved. */
  study_run_id: z.string(),
  candidate: z.string(),
  tasks_per_check: z.number().int().positive(),
  /** The loss rates that the statistic tells apart. */
  usual_loss_rate: z.number().positive(),
  alarming_loss_rate: z.number().lt(1),
  alarm_at: z.number().positive(),
  /** The study's client, if this one is newer. */
  upgraded_from: z.string().optional(),
  /** The statistic as the checks after earlier upgrades left it. */
  carried: z.number().positive(),
});
export type CanaryTerms = z.infer<typeof CanaryTerms>;
export type CanaryPlan = Plan<CanaryTerms>;

export const ALARM_AT = 50;

/** One task of a check. A loss is a failure of the candidate where the baseline passes. */
export interface Check {
  task: string;
  candidatePassed: boolean;
  lost: boolean;
  statistic: number;
}

/** A CUSUM of likelihood ratios. While losses are no commoner than usual, it takes `alarm_at` tasks on average to get there. */
function nextStatistic(statistic: number, lost: boolean, terms: CanaryTerms): number {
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

/** The statistic after each task of every canary on this study's approval, those of unfinished checks included. */
export function statisticsSince(study: Plan, candidate: string, pastRuns: PastRun[]): number[] {
  const lineage = lineageOf(study, pastRuns);
  const statistics: number[] = [];
  for (const { plan, trials } of pastRuns) {
    const terms = CanaryTerms.safeParse(plan.terms).data;
    if (terms?.candidate !== candidate || !lineage.includes(terms.study_run_id)) continue;
    const carried = Math.max(terms.carried, statistics.at(-1) ?? 0);
    statistics.push(carried, ...checksOf({ ...terms, carried }, trials).map(({ statistic }) => statistic));
  }
  return statistics;
}

export function isRevoked(study: Plan, candidate: string, pastRuns: PastRun[]): boolean {
  return statisticsSince(study, candidate, pastRuns).some((statistic) => statistic >= ALARM_AT);
}
