// Drives the product's own rules through seeded, simulated studies in which a switch would be false.
// Exits 1 if more than 5% of them switch. An argument picks the rows whose names start with it.
import { printTable } from '../client/terminal/output.ts';
import { seededRandom } from '../core/random.ts';
import { compare } from '../core/rules/compare/rule.ts';
import { passDifference } from '../core/rules/study/figures.ts';
import { replay, observationsOf } from '../core/rules/study/sequence.ts';
import { study } from '../core/rules/study/rule.ts';
import { LEANER_COST_TERMS } from '../core/rules/study/terms.ts';
import type { TrialResult, TrialSpec } from '../core/run/trial.ts';
import { registerLadder } from '../test/support/ladders.ts';
import { simulate, TASK_COUNT, type Scenario } from '../test/support/simulation.ts';
import { armAt, play, registerStudy, tasksNamed, type Draft, type World } from '../test/support/studies.ts';

const STUDIES = 1000;

/** On a boundary one claim is just false, and the others are all but certain. */
const CERTAIN = { extraTurns: -3, costRatio: 0.3 };
const PASS_BOUNDARIES: Scenario['rates'][] = [
  [1, 0.85],
  [0.95, 0.8],
  [0.7, 0.55],
  [0.5, 0.35],
];
const RUNGS: Draft['candidates'] = [
  armAt('medium'),
  armAt('low'),
  armAt('low', { name: 'small' }),
  armAt('low', { name: 'tiny' }),
];
const tasks = tasksNamed(TASK_COUNT);

/** Undefined if no study was run. */
type Course = (world: World, seed: string) => ReturnType<typeof runStudy> | undefined;

function runStudy(world: World, seed: string, ownTerms = {}) {
  const registered = registerStudy({ seed, tasks });
  const plan = {
    ...registered,
    terms: { ...registered.terms, tests: registered.terms.tests.map((test) => ({ ...test, ...ownTerms })) },
  };
  const { verdict, trials } = play(study, plan, world);
  const { tally } = replay(plan.terms, 'high', observationsOf(plan.terms, trials)).current;
  return { switched: verdict.approved !== null, difference: passDifference(tally, plan.terms.stakes) };
}

const alone: Course = (world, seed) => runStudy(world, seed);

const leaner: Course = (world, seed) => runStudy(world, seed, { cost_terms: LEANER_COST_TERMS });

/** The rungs are all alike, so whichever looks best is on the boundary too. Its study takes the ladder's baseline trials. */
const afterLadder: Course = (world, seed) => {
  const ladder = registerLadder({}, { seed: `ladder ${seed}`, tasks, candidates: RUNGS });
  // The choice of a rung reads no interval.
  const { verdict, trials } = play(compare, { ...ladder, terms: { resamples: 1 } }, world);
  if (verdict.details['best'] === null) return undefined;
  const kept = trials.filter(({ arm }) => arm === 'high');
  const takeOldest = (task: string): Partial<TrialResult> | undefined => {
    const index = kept.findIndex((trial) => trial.task === task);
    const [trial] = index < 0 ? [] : kept.splice(index, 1);
    return (
      trial && {
        passed: trial.passed,
        model_calls: trial.model_calls,
        cost_estimate_usd: trial.cost_estimate_usd,
      }
    );
  };
  return runStudy((trial) => (trial.arm === 'high' && takeOldest(trial.task)) || world(trial), seed);
};

/**
 * Four members, of whom the fastest is four times as fast as the slowest. Each is on the boundary, at a pass rate of its
 * own. A failed trial takes three times as long, and a member may vanish in any minute, to be back a few trials later.
 */
const amongMembers =
  (vanishesPerMinute: number): Course =>
  (_, seed) => {
    const random = seededRandom('members', seed);
    const members = PASS_BOUNDARIES.map((rates, index) => ({
      world: simulate({ ...CERTAIN, rates }, `${seed} ${index}`),
      minutes: index + 1,
      freeAt: index === 0 ? 100 * random.uniform() : 0,
    }));
    const pairs = new Map<number, Record<string, Partial<TrialResult>>>();
    const runPair = (first: TrialSpec, hasBegun = false): Record<string, Partial<TrialResult>> => {
      const member = members.reduce((a, b) => (b.freeAt < a.freeAt ? b : a));
      const results: Record<string, Partial<TrialResult>> = {};
      let isRestart = hasBegun;
      for (const arm of first.arm === 'high' ? ['high', 'medium'] : ['medium', 'high']) {
        const result = member.world({ ...first, arm });
        const minutes = member.minutes * (result.passed ? 1 : 3);
        member.freeAt += minutes;
        isRestart ||= arm === 'medium';
        results[arm] = { ...result, ...(hasBegun && { reassigned: true }) };
        if (random.uniform() < (1 - vanishesPerMinute) ** minutes) continue;
        member.freeAt += 30;
        return runPair(first, isRestart);
      }
      return results;
    };
    return runStudy((trial) => {
      if (!pairs.has(trial.pair)) pairs.set(trial.pair, runPair(trial));
      return pairs.get(trial.pair)?.[trial.arm] ?? {};
    }, seed);
  };

const onPasses = (prefix: string, course: Course) =>
  PASS_BOUNDARIES.map((rates): [string, Scenario, Course] => [
    `${prefix} ${rates.map((rate) => rate.toFixed(2)).join('/')}`,
    { ...CERTAIN, rates },
    course,
  ]);

const SCENARIOS: [string, Scenario, Course][] = [
  ...onPasses('passes', alone),
  ['equal cost', { ...CERTAIN, rates: [1, 1], costRatio: 1 }, alone],
  ...[1.25, 1.09, 0.97].map((costRatio): [string, Scenario, Course] => [
    `leaner set-up: cost ${costRatio}`,
    { ...CERTAIN, rates: [1, 1], costRatio },
    leaner,
  ]),
  ...onPasses('after a ladder: passes', afterLadder),
  ...[0, 0.005, 0.02, 0.05].map((rate): [string, Scenario, Course] => [
    `shared: members vanish in ${100 * rate}% of minutes`,
    { rates: [1, 0.85] },
    amongMembers(rate),
  ]),
];

const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

printTable(
  [`${STUDIES} users each`, 'Ran a study', 'Switched', 'Interval held the difference'],
  SCENARIOS.filter(([name]) => name.startsWith(process.argv[2] ?? '')).map(([name, scenario, course]) => {
    const world = simulate(scenario, name);
    const truth = scenario.rates[1] - scenario.rates[0];
    const studies = Array.from(
      { length: STUDIES },
      (_, index) => course(world, `${name} ${index}`) ?? [],
    ).flat();
    const switched = studies.filter((each) => each.switched).length / STUDIES;
    const held = studies.filter(
      ({ difference }) => difference.low <= truth && truth <= difference.high,
    ).length;
    // Inside its margin, a leaner set-up is meant to switch.
    const isFalse = course !== leaner || (scenario.costRatio ?? 1) >= 1.25;
    if (isFalse && switched > 0.05) process.exitCode = 1;
    return [name, percent(studies.length / STUDIES), percent(switched), percent(held / studies.length)];
  }),
);
