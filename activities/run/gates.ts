import * as z from 'zod';
import { Name, RunId } from '../../core/names.ts';
import { Halt, Progress, RunRequest } from '../../core/run/run.ts';
import { planToShare, summaryToShare } from '../../core/run/shared.ts';
import { versionNumber } from '../../core/text.ts';
import { raiseAlarm } from '../../features/apply/alarm.ts';
import { dropOldClients } from '../../features/clean/leftovers.ts';
import { capacityOf, ungradedPairs, type RunContext } from '../../host/run/context.ts';
import { attest } from '../../host/run/gates/attest.ts';
import { decide } from '../../host/run/gates/decide.ts';
import { grade } from '../../host/run/gates/grade.ts';
import { makeFixture, prepare } from '../../host/run/gates/prepare.ts';
import { preregister } from '../../host/run/gates/preregister.ts';
import { runArm } from '../../host/run/gates/run-arm.ts';
import { toSend } from '../../host/run/membership.ts';
import { describeOutlook } from '../../host/run/outlook.ts';
import { readAttempts } from '../../host/run/trial-files.ts';
import { failure, stillWanted } from '../support.ts';
import { agreeWithStudy, takePart } from './shared-study.ts';
import { gate, type Hosting } from './wrapper.ts';

const OfRun = z.strictObject({ runId: RunId });

const OfPair = OfRun.extend({ pair: z.number().int().positive() });

/** The gates of one run. They are served only on that run's own queue. */
export function createRunActivities(hosting: Hosting) {
  const { context } = hosting;
  const { run } = context;
  // Teammates read the server of a shared study, so its gates answer with measurements alone.
  const isShared = run.record().shared !== undefined;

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
      const { claude_version_from_command, applied } = await attest(context);
      await dropOldClients(context.agents, run.projectDir);
      return {
        clientVersion: versionNumber(claude_version_from_command) ?? '',
        applied,
      };
    }),

    preregister: gate(hosting, OfRun, () => {
      run.announce('preregister');
      return preregister(
        context,
        isShared ? (plan, loaded) => agreeWithStudy(context, plan, loaded) : undefined,
      );
    }),

    makeFixture: gate(hosting, OfRun, () => {
      run.announce('make fixture');
      return makeFixture(context);
    }),

    prepare: gate(hosting, OfRun, async () => {
      run.announce('prepare');
      const position = await prepare(context);
      return isShared ? { ...position, plan: planToShare(position.plan) } : position;
    }),

    takePart: gate(hosting, OfRun, async () => ({
      halt: await takePart(hosting),
      ungraded: ungradedPairs(context),
    })),

    runArm: gate(
      hosting,
      OfPair.extend({ arm: Name, progress: Progress.extend({ jobs: z.number().min(1) }) }),
      async ({ progress, ...turn }) => {
        if (progress.text !== context.progress && context.plan.rule !== 'quick')
          await showProgress(context, progress);
        const outcome = await runArm(context, turn, stillWanted);
        // What it waits for moves the day on which it expects to end.
        if (outcome.outcome === 'waiting' && run.record().spare) await showProgress(context, progress);
        const hasBegun = readAttempts(run, context.trial(turn.pair, turn.arm).label).some(
          ({ usage }) => usage.model_calls > 0,
        );
        return {
          ...outcome,
          ...(isShared && 'reason' in outcome && { reason: '' }),
          hasBegun,
          capacity: capacityOf(context),
        };
      },
    ),

    grade: gate(
      hosting,
      OfPair.extend({ reassigned: z.boolean().optional() }),
      async ({ pair, reassigned }) => {
        run.announce('grade');
        return (await grade(context, pair, reassigned)).map((trial) => toSend(context, trial));
      },
    ),

    decide: gate(hosting, OfRun.extend({ halt: Halt.nullable() }), async ({ halt }) => {
      run.announce('decide');
      const decided = await decide(context, halt, (summary) => raiseAlarm(run, summary));
      return isShared ? summaryToShare(decided) : decided;
    }),
  };
}

async function showProgress(
  context: RunContext,
  { text, pairsLeft, jobs }: Progress & { jobs: number },
): Promise<void> {
  context.progress = text;
  context.run.tell({
    kind: 'progress',
    text: `${text}. ${await describeOutlook(context, pairsLeft, jobs)}`.trim(),
  });
}

export type RunActivities = ReturnType<typeof createRunActivities>;
