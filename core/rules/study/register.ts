import { InputError } from '../../errors.ts';
import type { Results } from '../../evidence/results.ts';
import { substanceOf, type Arm } from '../../experiment/arm.ts';
import { isRevoked } from '../canary/history.ts';
import type { PastRun, Registration } from '../rule.ts';
import { differences, earlierAttempts, extensionOf, lineageOf, thresholdAfter } from './question.ts';
import { observationsOf, replay } from './sequence.ts';
import { CONSTANTS, derivedTerms, LEANER_COST_TERMS, StudyOptions, StudyTerms } from './terms.ts';

export function register(registration: Registration<StudyOptions>): StudyTerms {
  const { draft, options, earlier, applied = {} } = registration;
  if (draft.tasks.length === 0)
    throw new InputError({ problem: 'A study needs tasks.', remedy: 'List them under "tasks".' });
  if (earlier) return extend(earlier, registration);
  const pastRuns = draft.rehearsal ? [] : registration.pastRuns();
  return {
    ...StudyOptions.parse(options),
    ...CONSTANTS,
    ...derivedTerms(options),
    ...standInsCompared(draft),
    max_pairs: draft.limits.max_pairs,
    seed: draft.seed,
    applied,
    tests: testsAfter(pastRuns, registration),
    extends: null,
  };
}

function testsAfter(pastRuns: PastRun[], registration: Registration<StudyOptions>): StudyTerms['tests'] {
  const { draft, options } = registration;
  return draft.candidates.map((candidate, index) => {
    const earlier = earlierAttempts(registration, candidate, pastRuns);
    // The last to switch is approved, so one that shows no saving must not follow one that does.
    const isLeaner = draft.candidates
      .slice(0, index + 1)
      .every((each) => onlyDoesWithout(draft.baseline, each));
    return {
      candidate: candidate.name,
      threshold: thresholdAfter(earlier.length),
      earlier_runs: earlier,
      ...(isLeaner && options.min_saving === 0 && { cost_terms: LEANER_COST_TERMS }),
    };
  });
}

function standInsCompared({
  baseline,
  candidates,
}: Registration<unknown>['draft']): Pick<StudyTerms, 'stand_ins'> {
  const { parts = [], live = [] } = baseline.setup ?? {};
  const names = parts
    .filter(({ kind, name }) => kind === 'mcp' && !live.includes(name))
    .filter(({ name, hash }) =>
      candidates.some(
        ({ setup }) => setup?.live.includes(name) || !setup?.parts.some((part) => part.hash === hash),
      ),
    )
    .map(({ name }) => name);
  return names.length > 0 ? { stand_ins: names } : {};
}

/** Whether the candidate is the baseline less some parts of the set-up, and the client then sent less. */
function onlyDoesWithout(baseline: Arm, candidate: Arm): boolean {
  const [full, lean] = [baseline.setup, candidate.setup];
  if (!full || !lean || lean.everyday_tokens >= full.everyday_tokens) return false;
  const parts = full.parts.filter(({ hash }) => !lean.left_out.some((part) => part.hash === hash));
  const live = full.live.filter((server) =>
    parts.some(({ kind, name }) => kind === 'mcp' && name === server),
  );
  return substanceOf({ ...baseline, setup: { ...full, parts, live } }) === substanceOf(candidate);
}

/** An extension is the same study with a higher cap: same schedule, same thresholds, same evidence so far. */
function extend(extended: Results, registration: Registration<StudyOptions>): StudyTerms {
  const { draft, applied } = registration;
  const refuse = (why: string) =>
    new InputError({
      problem: `Run ${extended.run_id} cannot be extended: ${why}.`,
      remedy: `Start a new study with \`calibrate run ${draft.experiment}\`.`,
    });
  const earlier = StudyTerms.safeParse(extended.plan.terms).data;
  if (!earlier || extended.rehearsal !== draft.rehearsal) throw refuse('it is not a real study');
  if (extended.plan.shared)
    throw refuse('it was shared, and each member going on from it would be another try');
  const broken = extended.controls.find(({ holds }) => !holds);
  if (broken) throw refuse(`its control "${broken.name}" did not hold`);
  if (applied && extended.plan.client_version !== draft.client_version)
    throw refuse(`it ran on client ${extended.plan.client_version}, and this is ${draft.client_version}`);
  // The two routes cache for different times, so the same trial has another cost on each.
  if (extended.plan.metered !== draft.metered)
    throw refuse(`it ran ${extended.plan.metered ? 'with' : 'without'} --metered, and so must its extension`);
  const changed = differences(extended, registration);
  if (changed.length > 0) throw refuse(`${changed.join(' and ')} have changed since`);
  const pastRuns = registration.pastRuns();
  const lineage = lineageOf(extended.plan, pastRuns);
  // Its result would put back, on the old evidence, an earlier candidate's approval.
  if (draft.candidates.some(({ name }) => isRevoked(extended.plan, name, pastRuns)))
    throw refuse('a canary has revoked its verdict');
  const fork = extensionOf(extended.run_id, pastRuns);
  if (fork) throw refuse(`run ${fork} has already extended it`);

  const observations = observationsOf(earlier, extended.trials);
  const { switched, current } = replay(earlier, draft.baseline.name, observations);
  const { tally, candidate } = current;
  const interrupted =
    earlier.extends?.interrupted_pair === tally.pairs + 1 ||
    extended.unfinished.some(({ label, model_calls }) => model_calls > 0 && label.endsWith(`_${candidate}`));
  // Another study may meanwhile have had its turn at a candidate that this one has yet to reach.
  const afresh = testsAfter(
    pastRuns.filter(({ plan }) => !lineage.includes(plan.run_id)),
    registration,
  );
  const tests = earlier.tests.map((test, index) => {
    const now = afresh[index];
    return now && index > switched.length && now.threshold > test.threshold ? now : test;
  });
  const terms = {
    ...earlier,
    tests,
    max_pairs: Math.max(earlier.max_pairs, tally.pairs + draft.limits.max_pairs),
    extends: {
      run_id: extended.run_id,
      observations,
      interrupted_pair: interrupted ? tally.pairs + 1 : null,
    },
  };
  const { ending } = replay(terms, draft.baseline.name, observations).current;
  if (ending)
    throw refuse(`its test of ${candidate} ended in "${ending}", and only an undecided one can go on`);
  return terms;
}
