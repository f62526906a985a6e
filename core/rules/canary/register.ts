import { InputError } from '../../errors.ts';
import type { Plan } from '../../plan.ts';
import type { PastRun, Registration } from '../rule.ts';
import { differences, lineageOf } from '../study/question.ts';
import { observationsOf, replay, testsOf } from '../study/sequence.ts';
import { StudyTerms } from '../study/terms.ts';
import { checksOf } from './statistic.ts';
import { CanaryTerms } from './terms.ts';

const LOWEST_USUAL_RATE = 0.05;
const ALARMING_RISE = 0.15;
const ALARM_AT = 50;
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
  const carried = carriedStatistic(study.plan, candidate, registration.pastRuns());
  if (carried >= ALARM_AT) throw refuse(`An alarm has revoked the verdict of study ${study.run_id}.`);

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
    carried,
  };
}

/** The losses of a check that was cut short count too, and so do those from before the study was extended. */
function carriedStatistic(study: Plan, candidate: string, pastRuns: PastRun[]): number {
  const lineage = lineageOf(study, pastRuns);
  const statistics = pastRuns.flatMap(({ plan, results }) => {
    const terms = CanaryTerms.safeParse(plan.terms).data;
    if (terms?.candidate !== candidate || !lineage.includes(terms.study_run_id)) return [];
    const trials = results?.controls.every(({ holds }) => holds) ? results.trials : [];
    return [terms.carried, ...checksOf(terms, trials).map(({ statistic }) => statistic)];
  });
  return statistics.at(-1) ?? 1;
}
