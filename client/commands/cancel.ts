import type { Client } from '@temporalio/client';
import type { Command } from 'commander';
import * as z from 'zod';
import { EXIT, explain, InputError } from '../../core/errors.ts';
import { runWorkflowId, sharedWorkflowId } from '../../core/names.ts';
import { isOnlyMember, requireServer } from '../../core/run/shared.ts';
import { listAsked } from '../../host/machine/combined.ts';
import { serverHere } from '../../host/machine/server-address.ts';
import { foldName } from '../../host/run/experiments.ts';
import { findRun, listRuns } from '../../host/run/list.ts';
import type { Run } from '../../host/run/run.ts';
import { withTemporal } from '../../worker/temporal.ts';
import { action, type Invocation } from '../action.ts';
import { JSON_FLAG } from '../flags.ts';
import { note, print, printJson } from '../terminal/output.ts';

export function declare(command: Command): void {
  command
    .argument('[run]', 'a run id or an experiment (default: the one unfinished run)')
    .option(
      '--shared',
      "end the experiment's shared study for all its members, where `cancel` alone leaves it",
    )
    .option(...JSON_FLAG)
    .action(action(cancel));
}

const Options = z.object({ json: z.boolean().default(false), shared: z.boolean().default(false) });

async function cancel({ projectDir, args, options }: Invocation): Promise<number> {
  const [asked] = args;
  const { json, shared } = Options.parse(options);
  if (shared && asked === undefined)
    throw new InputError({ problem: '--shared ends a study for everyone.', remedy: 'Name its experiment.' });
  const questions = listAsked(projectDir)
    .filter(
      ({ combined, question }) =>
        !combined &&
        (asked === undefined || [question.run_id, question.ref.experiment].includes(foldName(asked))),
    )
    .map(({ question }) => question.run_id);
  const runs = chooseRuns(projectDir, asked, questions.length > 0 || shared);
  if (shared) for (const run of runs) requireServer(run.record(), serverHere());
  for (const run of runs) run.send({ type: 'cancel' });
  for (const run of runs) await run.untilUnowned();

  const wanted = [...questions, ...(shared ? [sharedWorkflowId(foldName(asked ?? ''), false)] : [])];
  const ended = await endWorkflows(wanted, runs);
  const cancelled = [...wanted.filter((id) => ended.includes(id)), ...runs.map(({ id }) => id)];
  if (json) printJson({ cancelled });
  else
    print(
      cancelled.length === 0
        ? 'There is no unfinished run here.'
        : `Cancelled ${cancelled.join(', ')}. Finished trials are kept.`,
    );
  return EXIT.ok;
}

function chooseRuns(projectDir: string, asked: string | undefined, namesQuestion: boolean): Run[] {
  const unfinished = listRuns(projectDir).filter(({ run }) => run.isUnfinished());
  const named = unfinished.filter(
    ({ record }) => asked === undefined || record.experiment === foldName(asked),
  );
  if (asked !== undefined && named.length === 0 && !namesQuestion)
    return [findRun(projectDir, asked)].filter((run) => run.isUnfinished());
  const real = named.filter(({ record }) => !record.rehearsal);
  if (real.length <= 1) return named.map(({ run }) => run);
  throw new InputError({
    problem: `Several runs are unfinished: ${real.map(({ run }) => run.id).join(', ')}.`,
    remedy: 'Name the run or the experiment to cancel.',
  });
}

const REASON = 'Cancelled by the user';

/** A study that nobody else has joined would otherwise keep its name from the next. */
async function endStudyIfAlone(client: Client, run: Run): Promise<void> {
  const { shared, experiment, rehearsal } = run.record();
  if (!shared) return;
  const study = client.workflow.getHandle(sharedWorkflowId(experiment, rehearsal));
  if (isOnlyMember((await study.describe()).memo, run.id)) await study.terminate(REASON);
}

/** This withdraws a `run --on`. For a run here it only tidies the UI, so a server that is away does no harm. */
async function endWorkflows(wanted: string[], runs: Run[]): Promise<string[]> {
  const ids = [...wanted, ...runs.map((run) => runWorkflowId(run.record().machine, run.id))];
  if (ids.length === 0) return [];
  const ended = await withTemporal(({ client }) =>
    Promise.allSettled([
      ...ids.map((id) => client.workflow.getHandle(id).terminate(REASON)),
      ...runs.map((run) => endStudyIfAlone(client, run)),
    ]),
  ).catch((error: unknown) => {
    note(`A \`run --on\` cannot be withdrawn for now. ${explain(error).message}`);
    return [];
  });
  return ids.filter((_, index) => ended[index]?.status === 'fulfilled');
}
