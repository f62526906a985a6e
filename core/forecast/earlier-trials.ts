import type { Arm } from '../experiment/arm.ts';
import { armsOf, type Plan, type PlannedTask } from '../experiment/plan.ts';
import type { PastRun } from '../rules/rule.ts';
import { isRealWork, type TaskOutcome } from '../rules/suite.ts';
import type { TrialResult } from '../run/trial.ts';
import type { Expectations } from './prospects.ts';

/** What other people's runs of real work show. docs/method.md names the sources. */
export const PUBLISHED = { lowUsd: 1, highUsd: 19, saving: 0.25, disagreement: 0.25 };
/** How many of the user's own trials a published figure weighs. */
const PUBLISHED_WEIGHT = 5;

/** What a user's earlier trials suggest of a plan's. Cost and time are those of a message, and NaN if `count` is 0. */
export interface EarlierTrials extends Omit<Expectations, 'kept'> {
  count: number;
  minutes: (arm: string) => number;
  /** Those of these very tasks, at the model and effort of one of these arms. */
  outcomes: TaskOutcome[];
}

interface Seen {
  trial: TrialResult;
  arm: Arm;
  task: PlannedTask;
  onThisSuite: boolean;
}
type Sample = Seen & { usd: number; minutes: number };

const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;
const isAlike = (one: Arm, other: Arm) => one.model === other.model && one.effort === other.effort;

export function earlierTrials(plan: Plan, pastRuns: PastRun[]): EarlierTrials {
  const seen = seenIn(pastRuns, plan);
  const samples = seen.flatMap((each) => {
    const { cost_estimate_usd: usd, wall_clock_minutes: minutes, message_count = 1 } = each.trial;
    if (usd === null || minutes === null) return [];
    return { ...each, usd: usd / message_count, minutes: minutes / message_count };
  });
  const closest = new Map(armsOf(plan).map((arm) => [arm.name, closestSamples(arm, samples)]));
  const means = (key: 'usd' | 'minutes') => {
    const byArm = new Map(
      [...closest].map(([arm, group]) => [arm, mean(group.map((sample) => sample[key]))]),
    );
    return (arm: string) => byArm.get(arm) ?? NaN;
  };
  const outcomes = seen.flatMap(({ trial, arm, task, onThisSuite }) => {
    const now = armsOf(plan).find((each) => isAlike(each, arm));
    return now && onThisSuite ? [{ arm: now.name, task: task.hash, passed: trial.passed }] : [];
  });
  const savings = new Map(
    plan.candidates.map((arm) => [arm.name, likelySaving(plan.baseline, arm, samples)]),
  );
  return {
    count: new Set([...closest.values()].flat()).size,
    usd: means('usd'),
    minutes: means('minutes'),
    saving: (candidate) => savings.get(candidate) ?? PUBLISHED.saving,
    disagreement: likelyDisagreement(outcomes),
    outcomes,
  };
}

/** A kept trial is left out, since the run that paid for it has it too. A small repair says nothing of real work. */
function seenIn(pastRuns: PastRun[], { tasks }: Plan): Seen[] {
  const hashes = new Set(tasks.map(({ hash }) => hash));
  const wantsRealWork = tasks.some(isRealWork);
  return pastRuns.flatMap(({ plan, trials }) => {
    const byName = new Map(plan.tasks.map((task) => [task.name, task]));
    return trials.flatMap((trial) => {
      const [arm, task] = [armsOf(plan).find(({ name }) => name === trial.arm), byName.get(trial.task)];
      if (!arm || !task || trial.kept_from) return [];
      const onThisSuite = hashes.has(task.hash);
      return onThisSuite || !wantsRealWork || isRealWork(task) ? { trial, arm, task, onThisSuite } : [];
    });
  });
}

/** Narrows to the same model, then the same tasks, then the same effort, as far as there are any. */
function closestSamples({ model, effort }: Arm, samples: Sample[]): Sample[] {
  const likenesses: ((sample: Sample) => boolean)[] = [
    ({ arm }) => arm.model === model,
    ({ onThisSuite }) => onThisSuite,
    ({ arm }) => arm.effort === effort,
  ];
  return likenesses.reduce((left, isLike) => (left.some(isLike) ? left.filter(isLike) : left), samples);
}

/** Only trials of both settings on this suite measure a saving. */
function likelySaving(baseline: Arm, candidate: Arm, samples: Sample[]): number {
  // A shorter request saves at most its share of the first turn, and less of each later one.
  if (isAlike(baseline, candidate) && baseline.setup && candidate.setup?.left_out.length)
    return 1 - candidate.setup.everyday_tokens / baseline.setup.everyday_tokens;
  const costs = (wanted: Arm) =>
    samples.filter(({ arm, onThisSuite }) => onThisSuite && isAlike(arm, wanted)).map(({ usd }) => usd);
  const [before, after] = [costs(baseline), costs(candidate)];
  const count = Math.min(before.length, after.length);
  if (count === 0 || isAlike(baseline, candidate) || mean(before) === 0) return PUBLISHED.saving;
  return blend(count * (1 - mean(after) / mean(before)), count, PUBLISHED.saving);
}

/** How often two trials of one task have ended differently. */
function likelyDisagreement(outcomes: TaskOutcome[]): number {
  const last = new Map<string, boolean>();
  let [repeats, changes] = [0, 0];
  for (const { task, passed } of outcomes) {
    repeats += Number(last.has(task));
    changes += Number(last.get(task) === !passed);
    last.set(task, passed);
  }
  return blend(changes, repeats, PUBLISHED.disagreement);
}

function blend(total: number, count: number, published: number): number {
  return (total + PUBLISHED_WEIGHT * published) / (count + PUBLISHED_WEIGHT);
}
