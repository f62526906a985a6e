import { InputError } from '../../errors.ts';
import type { Registration } from '../rule.ts';
import { differences } from '../study/question.ts';
import { observationsOf, replay, testsOf } from '../study/sequence.ts';
import { StudyTerms } from '../study/terms.ts';
import { ALARM_AT, isRevoked, statisticsSince } from './statistic.ts';
import type { CanaryTerms } from './terms.ts';

const LOWEST_USUAL_RATE = 0.05;
const ALARMING_RISE = 0.15;
const TASKS_PER_CHECK = 4;

export function register(registration: Registration<unknown>): CanaryTerms {
  const { draft, cites: study } = registration;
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
  return {
    study_run_id: study.run_id,
    candidate,
    tasks_per_check: TASKS_PER_CHECK,
    usual_loss_rate: usual,
    alarming_loss_rate: usual + ALARMING_RISE,
    alarm_at: ALARM_AT,
    carried: statisticsSince(study.plan, candidate, pastRuns).at(-1) ?? 1,
  };
}
