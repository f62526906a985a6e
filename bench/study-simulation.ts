// Drives the product's own rules through seeded, simulated studies in which a switch would be false.
// Exits 1 if more than 5% of them switch. An argument picks the rows whose names start with it.
import { printTable } from '../client/terminal/output.ts';
import { compare } from '../core/rules/compare/rule.ts';
import { passDifference } from '../core/rules/study/figures.ts';
import { replay, observationsOf } from '../core/rules/study/sequence.ts';
import { study } from '../core/rules/study/rule.ts';
import { LEANER_COST_TERMS } from '../core/rules/study/terms.ts';
import type { TrialResult } from '../core/run/trial.ts';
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
