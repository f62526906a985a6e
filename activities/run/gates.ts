import * as z from 'zod';
import { versionNumber } from '../../core/experiment/model-names.ts';
import { Name, RunId } from '../../core/names.ts';
import { Halt, Progress, RunRequest } from '../../core/run/run.ts';
import { withoutText } from '../../core/run/trial.ts';
import { raiseAlarm } from '../../features/apply/alarm.ts';
import { dropOldClients } from '../../features/clean/leftovers.ts';
import { capacityOf, type RunContext } from '../../host/run/context.ts';
import { attest } from '../../host/run/gates/attest.ts';
import { decide } from '../../host/run/gates/decide.ts';
import { grade } from '../../host/run/gates/grade.ts';
import { makeFixture, prepare } from '../../host/run/gates/prepare.ts';
import { preregister } from '../../host/run/gates/preregister.ts';
import { runArm } from '../../host/run/gates/run-arm.ts';
import { failure, stillWanted } from '../support.ts';
import { gate, type Hosting } from './wrapper.ts';

const OfRun = z.strictObject({ runId: RunId });

const OfPair = OfRun.extend({ pair: z.number().int().positive() });

/** The gates of one run. They are served only on that run's own queue. */
export function createRunActivities(hosting: Hosting) {
  const { context } = hosting;
  const { run } = context;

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

    prepare: gate(hosting, OfRun, () => {
      run.announce('prepare');
      return prepare(context);
    }),

    runArm: gate(
      hosting,
      OfPair.extend({ arm: Name, progress: Progress }),
      async ({ progress, ...trial }) => {
        showProgress(context, progress);
        const outcome = await runArm(context, trial, stillWanted);
        return { ...outcome, capacity: capacityOf(context) };
      },
    ),

    grade: gate(hosting, OfPair, async ({ pair }) => {
      run.announce('grade');
      return (await grade(context, pair)).map(withoutText);
    }),

    decide: gate(hosting, OfRun.extend({ halt: Halt.nullable() }), ({ halt }) => {
      run.announce('decide');
      return decide(context, halt, (summary) => raiseAlarm(run, summary));
    }),
  };
}

function showProgress(context: RunContext, progress: Progress): void {
  if (context.progress && progress.text !== context.progress.text)
    context.run.tell({ kind: 'note', text: progress.text });
  context.progress = progress;
}

export type RunActivities = ReturnType<typeof createRunActivities>;
