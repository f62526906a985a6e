import * as z from 'zod';
import { versionNumber } from '../../core/claude/model.ts';
import { RunId } from '../../core/names.ts';
import { DueTrials, Halt, RunRequest } from '../../core/run/run.ts';
import { TrialSpec } from '../../core/run/trial.ts';
import { raiseAlarm } from '../../features/apply/alarm.ts';
import { dropOldClients } from '../../features/clean/leftovers.ts';
import { attest } from '../../host/run/gates/attest.ts';
import { decide } from '../../host/run/gates/decide.ts';
import { grade } from '../../host/run/gates/grade.ts';
import { makeFixture, prepare } from '../../host/run/gates/prepare.ts';
import { preregister } from '../../host/run/gates/preregister.ts';
import { runArm } from '../../host/run/gates/run-arm.ts';
import { jobsOf } from '../../host/run/spending.ts';
import { aheadOf, findTrial, readStep, trialsAhead, type StoredStep } from '../../host/run/steps.ts';
import { failure, stillWanted } from '../support.ts';
import { gate, type Hosting } from './wrapper.ts';

const Positive = z.number().int().positive();
const OfRun = z.strictObject({ runId: RunId });

/** The gates of one run. They are served only on that run's own queue. */
export function createRunActivities(hosting: Hosting) {
  const { context } = hosting;
  const { run } = context;

  /** Prompts and paths stay on the machine: the workflow learns only numbers and names. */
  function dueTrials(step: StoredStep): DueTrials {
    const named = ({ number, arm, pair, task }: TrialSpec) => ({ number, arm, pair, task });
    const jobs = context.rule.ahead ? jobsOf(run) : 1;
    const ahead = aheadOf(context.plan, step, trialsAhead(jobs)).map(named);
    const { number, trials, progress } = step;
    return {
      step: number,
      trials: trials.map(named),
      progress,
      ...(jobs > 1 && { parallel: { jobs, ahead } }),
    };
  }

  return {
    attest: gate(hosting, RunRequest, async ({ hash }) => {
      if (hash !== run.record().experiment_hash) {
        throw failure('BadRequest', [
          {
            problem: "The request's hash is not that of this run's experiment.",
            remedy: 'Start runs with `calibrate run`.',
          },
        ]);
      }
      run.announce('attest');
      const { plan_tier, claude_version_from_command, applied } = await attest(context);
      await dropOldClients(run.projectDir);
      return {
        planTier: plan_tier,
        clientVersion: versionNumber(claude_version_from_command) ?? '',
        applied,
      };
    }),

    preregister: gate(hosting, OfRun, () => {
      run.announce('preregister');
      return preregister(context);
    }),

    makeFixture: gate(hosting, OfRun, () => {
      run.announce('make fixture');
      return makeFixture(context);
    }),

    prepare: gate(hosting, OfRun, async () => {
      run.announce('prepare');
      return dueTrials(await prepare(context));
    }),

    runArm: gate(hosting, OfRun.extend({ trial: Positive }), ({ trial }) =>
      runArm(context, trial, stillWanted),
    ),

    grade: gate(
      hosting,
      z.union([OfRun.extend({ step: Positive }), OfRun.extend({ trial: Positive })]),
      async (of) => {
        if ('step' in of) run.announce('grade');
        const trials =
          'step' in of ? readStep(run, of.step).trials : [findTrial(run, context.plan, of.trial)];
        return (await grade(context, trials)).map(({ number, passed, model_calls, wall_clock_minutes }) => ({
          number,
          passed,
          modelCalls: model_calls,
          minutes: wall_clock_minutes,
        }));
      },
    ),

    decide: gate(
      hosting,
      OfRun.extend({ step: Positive, halt: Halt.nullable(), busy: z.boolean().optional() }),
      async (input) => {
        if (!input.busy) run.announce('decide');
        const next = await decide(context, input, (summary) => raiseAlarm(run, summary));
        return next !== 'wait' && 'trials' in next ? dueTrials(next) : next;
      },
    ),
  };
}

export type RunActivities = ReturnType<typeof createRunActivities>;
