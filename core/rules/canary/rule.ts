import * as z from 'zod';
import { InputError } from '../../errors.ts';
import type { Results } from '../../evidence/results.ts';
import type { Plan } from '../../experiment/plan.ts';
import type { Block } from '../../report/document.ts';
import { runCommand } from '../../run/run.ts';
import type { TrialResult } from '../../run/trial.ts';
import { keepDecision, useDecision, type Verdict } from '../../run/verdict.ts';
import { plural } from '../../text.ts';
import type { Registration, Rule } from '../rule.ts';
import { differences } from '../study/question.ts';
import { observationsOf, replay, testsOf } from '../study/sequence.ts';
import { StudyTerms } from '../study/terms.ts';
import { formatEvidence, percent } from '../study/wording.ts';
import { subjectOf } from '../suite.ts';
import { isRevoked, statisticsSince } from './history.ts';
import { ALARM_AT, CanaryTerms, checksOf, isOver } from './procedure.ts';

type CanaryPlan = Plan<CanaryTerms>;

/** A few trials after a client upgrade or an edit to the set-up, in place of a new study. docs/method.md has the statistics. */
export const canary: Rule<unknown, CanaryTerms> = {
  options: z.object({}),
  terms: CanaryTerms,
  register,
  describe,
  verdict,
  report,
};

function verdict(
  { terms, baseline, experiment, metered }: CanaryPlan,
  trials: TrialResult[],
): Verdict | undefined {
  const checks = checksOf(terms, trials);
  const statistic = checks.at(-1)?.statistic ?? terms.carried;
  if (!isOver(terms, checks.length, statistic)) return undefined;
  const { candidate, study_run_id } = terms;
  const alarm = statistic >= terms.alarm_at;
  const comparison =
    alarm && terms.upgraded_from && `${runCommand({ experiment, metered })} --compare-clients ${candidate}`;
  return {
    decision: alarm ? keepDecision(baseline.name) : useDecision(candidate),
    valid: true,
    approved: alarm ? null : candidate,
    summary: alarm
      ? `The verdict for ${candidate} is revoked: it now fails too many tasks that ${baseline.name} passes.`
      : `The verdict for ${candidate} stands: the canary raised no alarm.`,
    reasons: [
      `${candidate} lost ${checks.filter(({ lost }) => lost).length} of ${plural(checks.length, 'task')} to ${baseline.name}.`,
      `The alarm statistic went from ${formatEvidence(terms.carried)} to ${formatEvidence(statistic)}; the alarm is at ${terms.alarm_at}.`,
      ...(alarm ? [`A new study is due: \`calibrate run ${experiment}\`.`] : []),
      ...(comparison
        ? [
            `\`${comparison}\` compares this client with ${terms.upgraded_from}, on which the study ran, or with the previous one if that copy is gone.`,
          ]
        : []),
    ],
    pairs: checks.length,
    details: {
      alarm,
      statistic,
      study_run_id,
      ...(comparison && { compare_command: comparison }),
    },
  };
}

const LOWEST_USUAL_RATE = 0.05;
const ALARMING_RISE = 0.15;
const TASKS_PER_CHECK = 4;

function register(registration: Registration<unknown>): CanaryTerms {
  const { draft, earlier: study } = registration;
  const terms = StudyTerms.safeParse(study?.plan.terms).data;
  if (!study?.verdict.valid || !study.verdict.approved || !terms) {
    throw new InputError({
      problem: 'A canary watches a candidate that a study approved, and there is none.',
      remedy: 'Run a study, then `calibrate watch` with its name.',
    });
  }
  const refuse = (problem: string) =>
    new InputError({ problem, remedy: `A new study is due: \`calibrate run ${draft.experiment}\`.` });
  const changed = differences(study, registration);
  if (changed.length > 0) throw refuse(`Since study ${study.run_id}, ${changed.join(' and ')} have changed.`);
  const candidate = study.verdict.approved;
  const pastRuns = registration.pastRuns();
  if (isRevoked(study.plan, candidate, pastRuns))
    throw refuse(`An alarm has revoked the verdict of study ${study.run_id}.`);

  const tests = testsOf(replay(terms, study.plan.baseline.name, observationsOf(terms, study.trials)));
  const tally = tests.find((test) => test.candidate === candidate)?.tally;
  const usual = Math.max(LOWEST_USUAL_RATE, tally ? tally.losses / tally.pairs : 0);
  const isUpgrade =
    draft.client_version.localeCompare(study.plan.client_version, 'en', { numeric: true }) > 0;
  return {
    study_run_id: study.run_id,
    candidate,
    tasks_per_check: TASKS_PER_CHECK,
    usual_loss_rate: usual,
    alarming_loss_rate: usual + ALARMING_RISE,
    alarm_at: ALARM_AT,
    ...(isUpgrade && { upgraded_from: study.plan.client_version }),
    carried: statisticsSince(study.plan, candidate, pastRuns).at(-1) ?? 1,
  };
}

function describe({ terms, baseline }: CanaryPlan): Block[] {
  return [
    {
      paragraph: `This run checks that the verdict of study ${terms.study_run_id} still holds. ${terms.candidate} gets ${terms.tasks_per_check} tasks drawn at random, and ${baseline.name} only those that it fails. A loss is a task that only ${baseline.name} passes.`,
    },
    {
      paragraph: `The alarm statistic weighs a loss rate of ${percent(terms.alarming_loss_rate)} against the usual ${percent(terms.usual_loss_rate)}. It starts at ${formatEvidence(terms.carried)}, carried over from earlier checks, and at ${terms.alarm_at} the verdict is revoked. A canary watches pass rates only, and does not renew the study's guarantee.`,
    },
  ];
}

function report({ plan, trials }: Results<CanaryTerms>): Block[] {
  const rows = checksOf(plan.terms, trials).map(({ task, candidatePassed, lost, statistic }) => [
    subjectOf(plan.tasks, task),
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
