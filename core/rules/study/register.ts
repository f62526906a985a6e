import { InputError } from '../../errors.ts';
import { hashValue } from '../../hash.ts';
import type { Results } from '../../results.ts';
import type { Registration } from '../rule.ts';
import { differences, earlierAttempts, extendedRunId, thresholdAfter } from './question.ts';
import { observationsOf, replay } from './sequence.ts';
import { CONSTANTS, StudyOptions, StudyTerms } from './terms.ts';

export function register(registration: Registration<StudyOptions>): StudyTerms {
  const { draft, options, cites, applied = {} } = registration;
  if (draft.tasks.length === 0)
    throw new InputError({ problem: 'A study needs tasks.', remedy: 'List them under "tasks".' });
  if (cites) return extend(cites, registration);
  const pastRuns = draft.rehearsal ? [] : registration.pastRuns();
  return {
    ...options,
    ...CONSTANTS,
    max_pairs: draft.limits.max_pairs,
    seed: draft.seed,
    applied,
    tests: draft.candidates.map((candidate) => {
      const earlier = earlierAttempts(registration, candidate, pastRuns);
      return { candidate: candidate.name, threshold: thresholdAfter(earlier.length), earlier_runs: earlier };
    }),
    extends: null,
  };
}

/** An extension is the same study with a higher cap: same schedule, same thresholds, same evidence so far. */
function extend(cited: Results, registration: Registration<StudyOptions>): StudyTerms {
  const { draft, options, applied } = registration;
  const refuse = (why: string) =>
    new InputError({
      problem: `Run ${cited.run_id} cannot be extended: ${why}.`,
      remedy: `Start a new study with \`calibrate run ${draft.experiment}\`.`,
    });
  const earlier = StudyTerms.safeParse(cited.plan.terms).data;
  if (!earlier || cited.rehearsal !== draft.rehearsal) throw refuse('it is not a real study');
  const broken = cited.controls.find(({ holds }) => !holds);
  if (broken) throw refuse(`its control "${broken.name}" did not hold`);
  if (applied && cited.plan.client_version !== draft.client_version)
    throw refuse(`it ran on client ${cited.plan.client_version}, and this is ${draft.client_version}`);
  const changed = differences(cited, registration);
  if (hashValue(StudyOptions.parse(earlier)) !== hashValue(options))
    changed.push('the margins or the cost measure');
  if (changed.length > 0) throw refuse(`${changed.join(' and ')} have changed since`);
  const pastRuns = registration.pastRuns();
  // Its result would put back, on the old evidence, an earlier candidate's approval.
  const details = pastRuns.map(({ results }) => results?.verdict.details ?? {});
  if (details.some(({ alarm, study_run_id }) => alarm === true && study_run_id === cited.run_id))
    throw refuse('a canary has revoked its verdict');
  // Going on from one point a second time would be a rerun at the old threshold.
  const fork = pastRuns.find(({ plan, spent }) => spent && extendedRunId(plan) === cited.run_id);
  if (fork) throw refuse(`run ${fork.plan.run_id} has already extended it`);

  const observations = observationsOf(earlier, cited.trials);
  const { tally, candidate } = replay(earlier, draft.baseline.name, observations).current;
  const interrupted = cited.unfinished.some(
    ({ label, model_calls }) => model_calls > 0 && label.endsWith(`_${candidate}`),
  );
  const terms = {
    ...earlier,
    max_pairs: Math.max(earlier.max_pairs, tally.pairs + draft.limits.max_pairs),
    extends: { run_id: cited.run_id, observations, interrupted_pair: interrupted ? tally.pairs + 1 : null },
  };
  const { ending } = replay(terms, draft.baseline.name, observations).current;
  if (ending)
    throw refuse(`its test of ${candidate} ended in "${ending}", and only an undecided one can go on`);
  return terms;
}
