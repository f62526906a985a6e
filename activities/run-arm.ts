import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import * as z from 'zod';
import { runArm } from '../host/gates/run-arm.ts';
import { gate, type Hosting } from './gate.ts';
import { OfRun } from './inputs.ts';

const OfTrial = OfRun.extend({ trial: z.number().int().positive() });

export const runArmActivity = (hosting: Hosting) =>
  gate(hosting, OfTrial, ({ trial }) => runArm(hosting.context, trial, stillWanted));

/** A laptop can wake holding a task that was withdrawn while it slept, so the server is asked directly. */
async function stillWanted(): Promise<void> {
  const { client, info } = Context.current();
  await client.activity.heartbeat(info.taskToken).catch(() => {
    throw Object.assign(
      ApplicationFailure.retryable(
        'The server did not confirm that the trial is still wanted.',
        'Unconfirmed',
      ),
      { stack: '' },
    );
  });
}
