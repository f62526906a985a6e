// The canary's statistic is carried from one check of a study's approval to the next.
import type { Plan } from '../../experiment/plan.ts';
import type { PastRun } from '../rule.ts';
import { lineageOf } from '../study/question.ts';
import { ALARM_AT, CanaryTerms, checksOf } from './procedure.ts';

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
