import * as z from 'zod';
import { RunId } from '../core/names.ts';
import type { DueTrials } from '../core/run.ts';
import type { StoredStep } from '../host/runs/steps.ts';

export const OfRun = z.strictObject({ runId: RunId });
export const OfStep = OfRun.extend({ step: z.number().int().positive() });

/** Prompts and paths stay on the machine: the workflow learns only numbers and arm names. */
export function dueTrials({ number, trials, progress }: StoredStep): DueTrials {
  return { step: number, trials: trials.map(({ number, arm }) => ({ number, arm })), progress };
}
