import * as z from 'zod';
import { versionNumber } from '../../core/claude/model.ts';
import { RunId } from '../../core/names.ts';
import { Halt, RunRequest, type DueTrials } from '../../core/run/run.ts';
import { attest } from '../../host/run/gates/attest.ts';
import { decide } from '../../host/run/gates/decide.ts';
import { grade } from '../../host/run/gates/grade.ts';
import { makeFixture, prepare } from '../../host/run/gates/prepare.ts';
import { preregister } from '../../host/run/gates/preregister.ts';
import { runArm } from '../../host/run/gates/run-arm.ts';
import type { StoredStep } from '../../host/run/steps.ts';
import { refusal, stillWanted } from '../support.ts';
import { gate, type Hosting } from './wrapper.ts';

export const OfRun = z.strictObject({ runId: RunId });
export const OfStep = OfRun.extend({ step: z.number().int().positive() });

/** Prompts and paths stay on the machine: the workflow learns only numbers and arm names. */
export function dueTrials({ number, trials, progress }: StoredStep): DueTrials {
  return { step: number, trials: trials.map(({ number, arm }) => ({ number, arm })), progress };
}

/** The gates of one run. They are served only on that run's own queue. */
export function createRunActivities(hosting: Hosting) {
  return {
    attest: attestActivity(hosting),
    preregister: preregisterActivity(hosting),
    makeFixture: makeFixtureActivity(hosting),
    prepare: prepareActivity(hosting),
    runArm: runArmActivity(hosting),
    grade: gradeActivity(hosting),
    decide: decideActivity(hosting),
  };
}
export type RunActivities = ReturnType<typeof createRunActivities>;

export const attestActivity = (hosting: Hosting) =>
  gate(hosting, RunRequest, async ({ hash }) => {
    const { run } = hosting.context;
    if (hash !== run.record().experiment_hash) {
      throw refusal('BadRequest', [
        {
          problem: "The request's hash is not that of this run's experiment.",
          remedy: 'Start runs with `calibrate run`.',
        },
      ]);
    }
    run.announce('attest');
    const { plan_tier, claude_version_from_command, applied } = await attest(hosting.context);
    return { planTier: plan_tier, clientVersion: versionNumber(claude_version_from_command) ?? '', applied };
  });

export const preregisterActivity = (hosting: Hosting) =>
  gate(hosting, OfRun, () => {
    hosting.context.run.announce('preregister');
    return preregister(hosting.context);
  });

export const makeFixtureActivity = (hosting: Hosting) =>
  gate(hosting, OfRun, () => {
    hosting.context.run.announce('make fixture');
    return makeFixture(hosting.context);
  });

export const prepareActivity = (hosting: Hosting) =>
  gate(hosting, OfRun, async () => {
    hosting.context.run.announce('prepare');
    return dueTrials(await prepare(hosting.context));
  });

const OfTrial = OfRun.extend({ trial: z.number().int().positive() });

export const runArmActivity = (hosting: Hosting) =>
  gate(hosting, OfTrial, ({ trial }) => runArm(hosting.context, trial, stillWanted));

export const gradeActivity = (hosting: Hosting) =>
  gate(hosting, OfStep, async ({ step }) => {
    hosting.context.run.announce('grade');
    const results = await grade(hosting.context, step);
    return results.map(({ number, passed, model_calls, wall_clock_minutes }) => ({
      number,
      passed,
      modelCalls: model_calls,
      minutes: wall_clock_minutes,
    }));
  });

export const decideActivity = (hosting: Hosting) =>
  gate(hosting, OfStep.extend({ halt: Halt.nullable() }), async ({ step, halt }) => {
    hosting.context.run.announce('decide');
    const next = await decide(hosting.context, step, halt);
    return 'trials' in next ? dueTrials(next) : next;
  });
