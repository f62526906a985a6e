import type { Ending } from '../rules/study/evidence.ts';
import { armsOf } from '../experiment/plan.ts';
import { normal, seededRandom } from '../random.ts';
import { addPair, conclusionOf, emptyTally, type OutcomePair } from '../rules/study/evidence.ts';
import { replay } from '../rules/study/sequence.ts';
import { termsOf, type StudyPlan, type StudyTerms } from '../rules/study/terms.ts';
import { isRealWork } from '../rules/suite.ts';
import { keptAmong, type Expectations, type Prospects } from './prospects.ts';

/** Where a run begins: at the start, or for an extension where the earlier run ended. */
function startOf({ terms, baseline }: StudyPlan) {
  const observations = terms.extends?.observations ?? [];
  const { switched, current } = replay(terms, baseline.name, observations);
  const later = terms.tests.slice(switched.length + 1).map((test) => ({ ...test, tally: emptyTally(terms) }));
  const baselineDone = observations.filter(({ arm }) => arm === baseline.name).length;
  return { tests: [current, ...later], baselineDone };
}

export function mostStudyTrials(plan: StudyPlan): number {
  const { tests, baselineDone } = startOf(plan);
  const { max_pairs } = plan.terms;
  return tests.reduce((sum, { tally }) => sum + max_pairs - tally.pairs, max_pairs - baselineDone);
}

/** Enough for a chance to within about 10 points. Long studies get fewer, so that a forecast stays instant. */
const SIMULATED = { fewest: 10, most: 100, pairs: 6000 };
/** Standard deviations of the difference between two arms on one task, as in published runs. */
const SPREAD = { logCost: 0.5, repairTurns: 1.4, realWorkTurns: 10 };

const UNSOLVED_SHARE = 0.25;

/** Simulates the rule on candidates as good as the baseline, which are the slowest to settle short of borderline ones. */
export function studyProspects(
  plan: StudyPlan,
  { usd, saving, disagreement, kept }: Expectations,
): Prospects {
  const { terms, baseline, limits } = plan;
  const { tests, baselineDone } = startOf(plan);
  const arms = armsOf(plan).map(({ name }) => name);
  const keptIn = keptAmong(kept, plan, baselineDone);
  const turnSpread = plan.tasks.some(isRealWork) ? SPREAD.realWorkTurns : SPREAD.repairTurns;
  const random = seededRandom('forecast');
  let pairsDrawn = 0;
  const drawPair = (costRatio: number): OutcomePair => {
    pairsDrawn++;
    const draw = random.uniform() / disagreement;
    // Where they agree, both fail as often as in published runs.
    const isSolvable = draw < 1 || random.uniform() >= UNSOLVED_SHARE;
    const cost = (mean: number) => mean * Math.exp(SPREAD.logCost * Math.SQRT1_2 * normal(random));
    return {
      baseline: { passed: isSolvable && draw >= 0.5, turns: 0, cost: cost(1), restarted: false },
      candidate: {
        passed: isSolvable && (draw < 0.5 || draw >= 1),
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
    warnings: warningsOf(terms),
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
