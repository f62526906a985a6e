import type { Block } from '../../report/document.ts';
import type { Results } from '../../results.ts';
import { formatEvidence, percent } from '../study/wording.ts';
import { checksOf } from './statistic.ts';
import type { CanaryPlan, CanaryTerms } from './terms.ts';

export function describe({ terms, baseline }: CanaryPlan): Block[] {
  return [
    {
      paragraph: `This run checks that the verdict of study ${terms.study_run_id} still holds. ${terms.candidate} gets ${terms.tasks_per_check} tasks drawn at random, and ${baseline.name} only those that it fails. A loss is a task that only ${baseline.name} passes.`,
    },
    {
      paragraph: `The alarm statistic weighs a loss rate of ${percent(terms.alarming_loss_rate)} against the usual ${percent(terms.usual_loss_rate)}. It starts at ${formatEvidence(terms.carried)}, carried over from earlier upgrades, and at ${terms.alarm_at} the verdict is revoked. A canary watches pass rates only, and does not renew the study's guarantee.`,
    },
  ];
}

export function report({ plan, trials }: Results<CanaryTerms>): Block[] {
  const rows = checksOf(plan.terms, trials).map(({ task, candidatePassed, lost, statistic }) => [
    task,
    candidatePassed ? 'passed' : 'failed',
    candidatePassed ? 'not run' : lost ? 'passed' : 'failed',
    formatEvidence(statistic),
  ]);
  return [
    { heading: 'Canary' },
    ...describe(plan),
    { table: { header: ['Task', plan.terms.candidate, plan.baseline.name, 'Statistic'], rows } },
  ];
}
