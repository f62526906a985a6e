import { conditionsOf, evidenceOf } from './evidence.ts';
import { replay, type Sequence, type Test } from './sequence.ts';
import type { StudyPlan, StudyTerms } from './terms.ts';
import { CONDITION_NAMES, formatEvidence } from './wording.ts';

// Estimates for the user's planning. No verdict depends on them.

/** Growth of log evidence per pair when two arms are equally good: 46 pairs to a threshold of 20, in simulation. */
const USUAL_GROWTH = Math.log(20) / 46;
/** How many pairs the usual growth weighs against the observed one. */
const PRIOR_PAIRS = 10;

export function likelyPairsLeft({ tally, threshold }: Test, terms: StudyTerms): number {
  const courses = conditionsOf(terms)
    .map((condition) => evidenceOf(tally)[condition])
    .map((evidence) => ({
      evidence,
      growth: (Math.log(evidence) + USUAL_GROWTH * PRIOR_PAIRS) / (tally.pairs + PRIOR_PAIRS),
    }));
  const pairsTo = (goal: number, { evidence, growth }: (typeof courses)[number]) =>
    Math.log(goal / evidence) / growth;
  const falling = courses.filter(({ growth }) => growth <= 0);
  const left =
    falling.length > 0
      ? Math.min(...falling.map((course) => Math.abs(pairsTo(terms.futility, course))))
      : Math.max(terms.opening_pairs - tally.pairs, ...courses.map((course) => pairsTo(threshold, course)));
  return Math.max(1, Math.min(Math.round(left), terms.max_pairs - tally.pairs));
}

export function progressOf({ current }: Sequence, terms: StudyTerms): string {
  const evidence = evidenceOf(current.tally);
  const values = conditionsOf(terms).map(
    (condition) => `${CONDITION_NAMES[condition]} ${formatEvidence(evidence[condition])}`,
  );
  const left = likelyPairsLeft(current, terms);
  return `${current.candidate}, pair ${current.tally.pairs + 1}: evidence ${values.join(', ')} of ${current.threshold}; about ${left} to go`;
}

/** For candidates as good as the baseline, which are the slowest to settle short of borderline ones. */
export function forecast({ terms, baseline }: StudyPlan) {
  const observations = terms.extends?.observations ?? [];
  const { switched, current } = replay(terms, baseline.name, observations);
  const baselineDone = observations.filter(({ arm }) => arm === baseline.name).length;
  const later = terms.tests.slice(switched.length + 1);
  const trialsFor = (pairsNow: number, pairsLater: number[]) =>
    pairsLater.reduce((sum, pairs) => sum + pairs, pairsNow) +
    Math.max(0, Math.max(current.tally.pairs + pairsNow, ...pairsLater) - baselineDone);
  return {
    warnings: warningsOf(terms),
    expectedTrials: trialsFor(
      likelyPairsLeft(current, terms),
      later.map(({ threshold }) => Math.min(terms.max_pairs, Math.round(Math.log(threshold) / USUAL_GROWTH))),
    ),
    maxTrials: trialsFor(
      terms.max_pairs - current.tally.pairs,
      later.map(() => terms.max_pairs),
    ),
  };
}

function warningsOf({ tests, max_pairs, opening_pairs }: StudyTerms): string[] {
  const retries = tests.filter(({ earlier_runs }) => earlier_runs.length > 0);
  return [
    ...retries.map(
      ({ candidate, threshold, earlier_runs }) =>
        `${candidate} has been studied on these tasks before (${earlier_runs.join(', ')}), so it now needs evidence of ${threshold}.`,
    ),
    ...(max_pairs < opening_pairs
      ? [`A switch takes at least ${opening_pairs} pairs, and limits.max_pairs allows ${max_pairs}.`]
      : []),
  ];
}
