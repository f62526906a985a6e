import * as z from 'zod';
import { Plan } from '../../core/experiment/plan.ts';
import { bindRule } from '../../core/rules/index.ts';
import { MAX_JOBS } from '../../core/run/run.ts';
import { TrialSpec } from '../../core/run/trial.ts';
import { listFolder, readJson, readJsonIfPresent } from '../system/files.ts';
import type { Run } from './run.ts';

/** One turn of the rule. It carries the state, so that no step reads the ones before it. */
const StoredStep = z.object({
  format: z.literal(1),
  number: z.number().int().positive(),
  trials: z.array(TrialSpec),
  state: z.unknown(),
  progress: z.string(),
});
export type StoredStep = z.infer<typeof StoredStep>;

const stepFile = (number: number) => `steps/${String(number).padStart(5, '0')}.json`;
const stepPath = (run: Run, number: number) => run.path(stepFile(number));

export function writeStep(run: Run, step: Omit<StoredStep, 'format'>): StoredStep {
  const stored = { format: 1 as const, ...step };
  run.writeJson(stepFile(step.number), stored);
  return stored;
}

export const readStep = (run: Run, number: number) => readJson(stepPath(run, number), StoredStep);
export const stepIfPresent = (run: Run, number: number) =>
  readJsonIfPresent(stepPath(run, number), StoredStep);

export function countSteps(run: Run): number {
  return listFolder(run.path('steps')).filter((name) => /^\d+\.json$/.test(name)).length;
}

export function allSteps(run: Run): StoredStep[] {
  return Array.from({ length: countSteps(run) }, (_, index) => readStep(run, index + 1));
}

/** Far enough to keep each job busy behind a slow trial. What runs past a verdict is paid for in vain, so no further. */
export const trialsAhead = (jobs: number) => (jobs > 1 ? Math.min(2 * jobs, MAX_JOBS + 4) - 2 : 0);

/** The trials that will follow a step's own, unless the rule ends first. */
export function aheadOf(plan: Plan, step: Pick<StoredStep, 'state'>, count: number): TrialSpec[] {
  const { rule } = bindRule(plan);
  return count > 0 ? (rule.ahead?.(plan, rule.state.parse(step.state), count) ?? []) : [];
}

/** Only a trial that the rule has asked for, or is about to, can be run. Steps are bisected, since `verify` looks up every trial. */
export function findTrial(run: Run, plan: Plan, trialNumber: number): TrialSpec {
  const isIt = ({ number }: TrialSpec) => number === trialNumber;
  const count = countSteps(run);
  for (let [first, last] = [1, count]; first <= last;) {
    const step = readStep(run, Math.ceil((first + last) / 2));
    const trial = step.trials.find(isIt);
    if (trial) return trial;
    if (trialNumber < (step.trials[0]?.number ?? 0)) last = step.number - 1;
    else first = step.number + 1;
  }
  const coming = aheadOf(plan, readStep(run, count), trialsAhead(MAX_JOBS)).find(isIt);
  if (coming) return coming;
  throw new Error(`The plan has no trial ${trialNumber}.`);
}
