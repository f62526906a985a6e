import { ruleNamed } from '../rules/index.ts';
import type { PastRun } from '../rules/rule.ts';
import { suiteWarnings, type TaskOutcome } from '../rules/suite.ts';
import { localPortsNotices } from '../tasks/local-ports.ts';
import { dollars, duration, plural } from '../text.ts';
import { armsOf, type Arm, type Plan } from './plan.ts';
import { hookCommands } from './settings.ts';

/** What a run is likely to take. Cost and time are null for a user who has no earlier trial. */
export interface Forecast {
  expected_trials: number;
  max_trials: number;
  /** More than the trials where some are conversations. Cost and time go by the message. */
  expected_messages: number;
  expected_cost_usd: number | null;
  expected_minutes: number | null;
  earlier_trials: number;
  warnings: string[];
}

interface Sample {
  arm: Arm | undefined;
  onThisSuite: boolean;
  usd: number;
  minutes: number;
}

export function forecastRun(plan: Plan, pastRuns: PastRun[]): Forecast {
  const {
    expectedTrials,
    maxTrials,
    messages = expectedTrials,
    warnings = [],
  } = ruleNamed(plan.rule).forecast(plan);
  const samples = samplesOf(plan, pastRuns);
  const byArm = armsOf(plan).map((arm) => closestSamples(arm, samples));
  const expected = (key: 'usd' | 'minutes') =>
    samples.length === 0
      ? null
      : messages * mean(byArm.map((group) => mean(group.map((sample) => sample[key]))));
  const cost = expected('usd');
  const overCap =
    cost !== null && cost > plan.limits.max_cost_usd
      ? [`The run is likely to reach its cap before a verdict. Raise limits.max_cost_usd to let it finish.`]
      : [];
  const aboutSuite = ruleNamed(plan.rule).outcomes
    ? suiteWarnings(plan, earlierOutcomes(plan, pastRuns))
    : [];
  const hooks = armsOf(plan).flatMap(({ name, settings }) =>
    hookCommands(settings).map((command) => `Arm ${name} brings a hook, which runs unsandboxed: ${command}`),
  );
  return {
    expected_trials: expectedTrials,
    max_trials: maxTrials,
    expected_messages: messages,
    expected_cost_usd: cost,
    expected_minutes: expected('minutes'),
    earlier_trials: new Set(byArm.flat()).size,
    warnings: [...aboutSuite, ...warnings, ...overCap, ...hooks, ...localPortsNotices(plan.tasks)],
  };
}

export function forecastLines({ experiment, limits }: Plan, forecast: Forecast): string[] {
  const { expected_trials, max_trials, expected_cost_usd, expected_minutes, earlier_trials } = forecast;
  const trials =
    expected_trials === max_trials
      ? plural(max_trials, 'trial')
      : `about ${plural(expected_trials, 'trial')}, at most ${max_trials}`;
  const messages =
    forecast.expected_messages > expected_trials
      ? `, with ${forecast.expected_messages} messages in all`
      : '';
  return [
    `${experiment} takes ${trials}${messages}.`,
    expected_cost_usd === null || expected_minutes === null
      ? 'Its cost and time are unknown, since you have no earlier trial. One `calibrate run` gives a first estimate.'
      : `Going by ${plural(earlier_trials, 'earlier trial')} of yours, that is about ${dollars(expected_cost_usd)} and ${duration(60 * expected_minutes)}, plus any wait for a plan limit.`,
    `Caps on the client's cost estimate: ${dollars(limits.max_trial_cost_usd)} a trial, ${dollars(Math.min(limits.max_cost_usd, max_trials * limits.max_trial_cost_usd))} in all.`,
  ];
}

/** The user's earlier trials of these very tasks, at the model and effort of one of these arms. */
function earlierOutcomes(now: Plan, pastRuns: PastRun[]): TaskOutcome[] {
  const hashes = new Set(now.tasks.map(({ hash }) => hash));
  return pastRuns.flatMap(({ plan, trials }) =>
    trials.flatMap(({ passed, kept_from, ...trial }) => {
      const task = plan.tasks.find(({ name }) => name === trial.task)?.hash ?? '';
      const then = armsOf(plan).find(({ name }) => name === trial.arm);
      const arm = armsOf(now).find(({ model, effort }) => model === then?.model && effort === then.effort);
      return arm && hashes.has(task) && !kept_from ? [{ task, arm: arm.name, passed }] : [];
    }),
  );
}

function samplesOf({ tasks }: Plan, pastRuns: PastRun[]): Sample[] {
  return pastRuns.flatMap(({ plan, trials }) =>
    trials.flatMap((trial) => {
      const { arm, task, cost_estimate_usd: usd, wall_clock_minutes: minutes, message_count = 1 } = trial;
      if (usd === null || minutes === null) return [];
      const hash = plan.tasks.find(({ name }) => name === task)?.hash;
      const onThisSuite = tasks.some((planned) => planned.hash === hash);
      return {
        arm: armsOf(plan).find(({ name }) => name === arm),
        onThisSuite,
        usd: usd / message_count,
        minutes: minutes / message_count,
      };
    }),
  );
}

/** Narrows to the same model, then the same tasks, then the same effort, as far as there are any. */
function closestSamples({ model, effort }: Arm, samples: Sample[]): Sample[] {
  const likenesses: ((sample: Sample) => boolean)[] = [
    ({ arm }) => arm?.model === model,
    ({ onThisSuite }) => onThisSuite,
    ({ arm }) => arm?.effort === effort,
  ];
  return likenesses.reduce((left, isLike) => (left.some(isLike) ? left.filter(isLike) : left), samples);
}

const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;
