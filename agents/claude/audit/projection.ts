import type { Results } from '../../../core/evidence/results.ts';
import { pairsOf } from '../../../core/rules/study/pairs.ts';
import { savingOf, type Saving } from '../../../core/rules/study/saving.ts';
import { observationsOf, replay, testsOf } from '../../../core/rules/study/sequence.ts';
import { StudyTerms } from '../../../core/rules/study/terms.ts';
import { coveredDays } from '../../../features/audit/summary.ts';
import type { Audit } from './audit.ts';

/** What a study's saving would come to each week, if everyday work saved as its tasks did. */
export interface Projection {
  experiment: string;
  run_id: string;
  baseline: string;
  candidate: string;
  model: string;
  effort: string | null;
  /** The days of transcripts that the weekly rate is taken from. */
  days: number;
  /** Spent at the baseline's model and effort. */
  weekly_tokens: number;
  /** Shares of the baseline's tokens, and of its estimated cost, over the study's pairs. */
  token_saving: Saving;
  cost_saving: Saving | null;
  projected_weekly_tokens_saved: Saving;
}

/** The model and effort as the client applied them, which is how transcripts name them. */
export function appliedSetting({ preflight, plan }: Results, arm = plan.baseline) {
  const { model, effort } = preflight.applied[arm.name] ?? arm;
  return { model: model.replace(/\[.*\]$/, ''), effort };
}

export function projectSaving(study: Results, audit: Audit): Projection | undefined {
  const [tokenSaving, costSaving] = [savingIn('tokens', study), savingIn('dollars', study)];
  const days = coveredDays(audit);
  if (!study.verdict.approved || !tokenSaving || days === 0) return undefined;
  const { model, effort } = appliedSetting(study);
  const spent = audit.by_model_and_effort
    .filter((row) => row.model === model && (effort === null || row.effort === effort))
    .reduce((sum, row) => sum + row.total_tokens, 0);
  const weekly = Math.round((spent / days) * 7);
  const of = (share: number | null) => (share === null ? null : Math.round(share * weekly));
  return {
    experiment: study.plan.experiment,
    run_id: study.run_id,
    baseline: study.plan.baseline.name,
    candidate: study.verdict.approved,
    model,
    effort,
    days,
    weekly_tokens: weekly,
    token_saving: tokenSaving,
    cost_saving: costSaving ?? null,
    projected_weekly_tokens_saved: {
      typical: of(tokenSaving.typical) ?? 0,
      low: of(tokenSaving.low),
      high: of(tokenSaving.high),
    },
  };
}

function savingIn(
  measure: StudyTerms['cost_measure'],
  { plan, trials, verdict }: Results,
): Saving | undefined {
  const terms = StudyTerms.parse(plan.terms);
  const tests = testsOf(replay(terms, plan.baseline.name, observationsOf(terms, trials)));
  const test = tests.find(({ candidate }) => candidate === verdict.approved);
  // The trials of an extended run were kept in the study's own measure only.
  const restated =
    measure === terms.cost_measure ? terms : { ...terms, cost_measure: measure, extends: null };
  return test && savingOf(pairsOf({ ...plan, terms }, observationsOf(restated, trials), test), terms);
}
