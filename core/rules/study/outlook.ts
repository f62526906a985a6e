import { armsOf } from '../../experiment/plan.ts';
import { normal, seededRandom } from '../../random.ts';
import { plural } from '../../text.ts';
import { keptAmong, type Expectations, type Prospects } from '../rule.ts';
import { isRealWork } from '../suite.ts';
import {
  addPair,
  conclusionOf,
  conditionsOf,
  emptyTally,
  evidenceOf,
  type Ending,
  type Pair,
} from './evidence.ts';
import { taskOfPair } from './schedule.ts';
import { replay, type Sequence, type Test } from './sequence.ts';
import { termsOf, type StudyPlan, type StudyTerms } from './terms.ts';
import { CONDITION_NAMES, formatEvidence } from './wording.ts';

// Estimates for the user's planning. No verdict depends on them.

/** Growth of log evidence per pair when two arms are equally good: 46 pairs to a threshold of 20, in simulation. */
const USUAL_GROWTH = Math.log(20) / 46;
/** How many pairs the usual growth weighs against the observed one. */
const PRIOR_PAIRS = 10;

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

export function progressOf({ current }: Sequence, shared: StudyTerms): string {
  const terms = termsOf(shared, current);
  const evidence = evidenceOf(current.tally);
  const values = conditionsOf(terms).map(
    (condition) => `${CONDITION_NAMES[condition]} ${formatEvidence(evidence[condition])}`,
  );
  const left = likelyPairsLeft(current, terms);
  return `${current.candidate} after ${plural(current.tally.pairs, 'pair')}: evidence ${values.join(', ')} of ${current.threshold}; about ${left} to go`;
}

/** Where a run begins: at the start, or for an extension where the earlier run ended. */
function startOf({ terms, baseline }: StudyPlan) {
  const observations = terms.extends?.observations ?? [];
  const { switched, current } = replay(terms, baseline.name, observations);
  const later = terms.tests.slice(switched.length + 1).map((test) => ({ ...test, tally: emptyTally(terms) }));
  const baselineDone = observations.filter(({ arm }) => arm === baseline.name).length;
  return { tests: [current, ...later], baselineDone };
}

export function forecast(plan: StudyPlan) {
  const { terms, experiment } = plan;
  const { tests, baselineDone } = startOf(plan);
  const moveOn = `${experiment} is a file of format 1, whose rule was made for small repairs and refuses most good candidates on real work. Write \`format: 2\` in it for the present rule.`;
  return {
    warnings: warningsOf(terms),
    notes: terms.worthwhile_saving === undefined && !terms.extends ? [moveOn] : [],
    maxTrials: tests.reduce(
      (sum, { tally }) => sum + terms.max_pairs - tally.pairs,
      terms.max_pairs - baselineDone,
    ),
  };
}

/** Enough for a chance to within about 10 points. Long studies get fewer, so that a forecast stays instant. */
const SIMULATED = { fewest: 10, most: 100, pairs: 6000 };
/** Standard deviations of the difference between two arms on one task, as in published runs. */
const SPREAD = { logCost: 0.5, repairTurns: 1.4, realWorkTurns: 10 };

/** Simulates the rule on candidates as good as the baseline, which are the slowest to settle short of borderline ones. */
export function prospects(plan: StudyPlan, { usd, saving, disagreement, kept }: Expectations): Prospects {
  const { terms, baseline, limits } = plan;
  const { tests, baselineDone } = startOf(plan);
  const arms = armsOf(plan).map(({ name }) => name);
  const keptIn = keptAmong(kept, terms.max_pairs, (pair) => taskOfPair(plan, baselineDone + pair));
  const turnSpread = plan.tasks.some(isRealWork) ? SPREAD.realWorkTurns : SPREAD.repairTurns;
  const random = seededRandom('forecast');
  let pairsDrawn = 0;
  const drawPair = (costRatio: number): Pair => {
    pairsDrawn++;
    const draw = random.uniform() / disagreement;
    const cost = (mean: number) => mean * Math.exp(SPREAD.logCost * Math.SQRT1_2 * normal(random));
    return {
      baseline: { passed: draw >= 0.5, turns: 0, cost: cost(1), restarted: false },
      candidate: {
        passed: draw < 0.5 || draw >= 1,
        turns: turnSpread * normal(random),
        cost: cost(costRatio),
        restarted: false,
      },
    };
  };

  const simulate = () => {
    const trials = new Map<string, number>();
    let [longest, ending]: [number, Ending | undefined] = [baselineDone, 'switch'];
    let switches = 0;
    for (const { candidate, threshold, tally: start } of tests) {
      if (ending !== 'switch') break;
      const own = termsOf(terms, { candidate });
      const costRatio = 1 - saving(candidate);
      let tally = start;
      do {
        tally = addPair(tally, drawPair(costRatio), own);
        ending = conclusionOf(tally, own, threshold)?.ending;
      } while (!ending);
      trials.set(candidate, tally.pairs - start.pairs);
      switches += Number(ending === 'switch');
      longest = Math.max(longest, tally.pairs);
    }
    const keptTrials = keptIn(longest - baselineDone);
    trials.set(baseline.name, longest - baselineDone - keptTrials);
    const costUsd = [...trials].reduce((sum, [arm, count]) => sum + count * usd(arm), 0);
    const isAffordable = costUsd <= limits.max_cost_usd;
    return {
      trials,
      keptTrials,
      costUsd,
      isAnswered: isAffordable && ending !== 'inconclusive',
      isSwitched: isAffordable && switches > 0,
    };
  };
  const studies: ReturnType<typeof simulate>[] = [];
  while (studies.length < (pairsDrawn < SIMULATED.pairs ? SIMULATED.most : SIMULATED.fewest))
    studies.push(simulate());

  const mean = (value: (study: (typeof studies)[number]) => number) =>
    studies.reduce((sum, study) => sum + value(study), 0) / studies.length;
  const costs = studies.map(({ costUsd }) => costUsd).sort((a, b) => a - b);
  return {
    paid: arms.map((arm) => Math.round(mean(({ trials }) => trials.get(arm) ?? 0))),
    kept: Math.round(mean(({ keptTrials }) => keptTrials)),
    answer: {
      chance: mean(({ isAnswered }) => Number(isAnswered)),
      chanceOfSwitch: mean(({ isSwitched }) => Number(isSwitched)),
      fittingCapUsd: Math.ceil(costs[Math.floor(0.9 * costs.length)] ?? 0),
    },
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
