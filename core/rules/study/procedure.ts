import { seededRandom } from '../../random.ts';
import { plural } from '../../text.ts';
import type { Procedure, PublicPlan } from '../rule.ts';
import { conditionsOf, evidenceOf } from './evidence.ts';
import { armsDue, observe, record, replay, type Sequence, type Test } from './sequence.ts';
import { StudyTerms, termsOf } from './terms.ts';
import { CONDITION_NAMES, formatEvidence } from './wording.ts';

/** Runs pairs until the evidence suffices, for one candidate after another. */
export const studyProcedure: Procedure<StudyTerms, Sequence> = {
  publicTerms: StudyTerms,
  taskOf: (plan, pair) => (pair <= plan.terms.max_pairs ? taskOfPair(plan, pair) : undefined),
  start: ({ terms, baseline }) => replay(terms, baseline.name, terms.extends?.observations ?? []),
  *pairsDue(plan, sequence) {
    const { candidate, tally, ending } = sequence.current;
    const baseline = plan.baseline.name;
    for (let number = tally.pairs + 1; !ending && number <= plan.terms.max_pairs; number++) {
      const later = sequence.baseline[number] ? [candidate] : [baseline, candidate];
      const arms = number === tally.pairs + 1 ? armsDue(sequence, baseline) : later;
      yield { number, arms: baselineGoesFirst(plan, number) ? arms : arms.toReversed() };
    }
  },
  fold: ({ terms, baseline }, sequence, trials) =>
    trials.reduce((soFar, trial) => record(soFar, observe(trial, terms), baseline.name, terms), sequence),
  progress({ terms: shared }, { current }) {
    const terms = termsOf(shared, current);
    const evidence = evidenceOf(current.tally);
    const values = conditionsOf(terms).map(
      (condition) => `${CONDITION_NAMES[condition]} ${formatEvidence(evidence[condition])}`,
    );
    const pairsLeft = likelyPairsLeft(current, terms);
    const text = `${current.candidate} after ${plural(current.tally.pairs, 'pair')}: evidence ${values.join(', ')} of ${current.threshold}; about ${pairsLeft} to go`;
    return { text, pairsLeft };
  },
};

/** The opening visits the suite in freshly shuffled rounds. Each later pair draws a task by itself. */
export function taskOfPair({ tasks, terms }: PublicPlan<StudyTerms>, pair: number): string {
  const index = pair - 1;
  const task =
    pair <= terms.opening_pairs
      ? seededRandom(terms.seed, 'round', Math.floor(index / tasks.length)).shuffle(tasks)[
          index % tasks.length
        ]
      : tasks[seededRandom(terms.seed, 'task', pair).below(tasks.length)];
  if (!task) throw new RangeError('A study has at least one task.');
  return task.name;
}

/** The second of a pair may read the cache that the first paid for, so the order is drawn too. */
export function baselineGoesFirst({ terms }: PublicPlan<StudyTerms>, pair: number): boolean {
  return seededRandom(terms.seed, 'order', pair).uniform() < 0.5;
}

/** Growth of log evidence per pair when two arms are equally good: 46 pairs to a threshold of 20, in simulation. */
const USUAL_GROWTH = Math.log(20) / 46;
/** How many pairs the usual growth weighs against the observed one. */
const PRIOR_PAIRS = 10;

/** An estimate for the user. No verdict depends on it. */
function likelyPairsLeft({ tally, threshold }: Test, terms: StudyTerms): number {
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
