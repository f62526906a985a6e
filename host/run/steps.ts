import * as z from 'zod';
import { TrialSpec } from '../../core/run/trial.ts';
import { listFolder, readJson, readJsonIfPresent, writeJson } from '../system/files.ts';
import type { Run } from './run.ts';

export const Spending = z.object({ total_usd: z.number(), dearest_usd: z.number() });
export type Spending = z.infer<typeof Spending>;

/** One turn of the rule. It carries the state and the spending so far, so that no step reads the ones before it. */
const StoredStep = z.object({
  format: z.literal(1),
  number: z.number().int().positive(),
  trials: z.array(TrialSpec),
  state: z.unknown(),
  progress: z.string(),
  spent_before: Spending,
});
export type StoredStep = z.infer<typeof StoredStep>;

const stepPath = (run: Run, number: number) => run.path('steps', `${String(number).padStart(5, '0')}.json`);

export function writeStep(run: Run, step: Omit<StoredStep, 'format'>): StoredStep {
  const stored = { format: 1 as const, ...step };
  writeJson(stepPath(run, step.number), stored);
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

/** Only a trial that the rule has asked for can be run. Steps are bisected, since `verify` looks up every trial. */
export function findTrial(run: Run, trialNumber: number): { step: StoredStep; trial: TrialSpec } {
  let [first, last] = [1, countSteps(run)];
  while (first <= last) {
    const step = readStep(run, Math.ceil((first + last) / 2));
    const trial = step.trials.find((spec) => spec.number === trialNumber);
    if (trial) return { step, trial };
    if (trialNumber < (step.trials[0]?.number ?? 0)) last = step.number - 1;
    else first = step.number + 1;
  }
  throw new Error(`The plan has no trial ${trialNumber}.`);
}
