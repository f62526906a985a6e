import * as z from 'zod';
import { EXIT, InputError } from '../../core/errors.ts';
import { runWorkflowId } from '../../core/names.ts';
import { foldName } from '../../host/experiments.ts';
import { withLock } from '../../host/lock.ts';
import { findRun, listRuns } from '../../host/runs/list.ts';
import type { Run } from '../../host/runs/run.ts';
import { withTemporal } from '../../worker/temporal.ts';
import type { Invocation } from '../action.ts';
import { print, printJson } from '../output.ts';

const Options = z.object({ json: z.boolean().default(false) });

export default async function cancel({ projectDir, args, options }: Invocation): Promise<number> {
  const runs = chooseRuns(projectDir, args[0]);
  for (const run of runs) run.cancel();
  for (const run of runs) await withLock(run.lockPath, () => {}); // Free once the client has stopped.
  if (runs.length > 0) await closeWorkflows(runs);

  const cancelled = runs.map(({ id }) => id);
  if (Options.parse(options).json) printJson({ cancelled });
  else
    print(
      runs.length === 0
        ? 'There is no unfinished run here.'
        : `Cancelled ${cancelled.join(', ')}. Its finished trials stay in results/.`,
    );
  return EXIT.ok;
}

function chooseRuns(projectDir: string, asked: string | undefined): Run[] {
  const unfinished = listRuns(projectDir).filter(({ run }) => run.isUnfinished());
  const named = unfinished.filter(
    ({ record }) => asked === undefined || record.experiment === foldName(asked),
  );
  if (asked !== undefined && named.length === 0)
    return [findRun(projectDir, asked)].filter((run) => run.isUnfinished());
  const real = named.filter(({ record }) => !record.rehearsal);
  if (real.length <= 1) return named.map(({ run }) => run);
  throw new InputError({
    problem: `Several runs are unfinished: ${real.map(({ run }) => run.id).join(', ')}.`,
    remedy: 'Name the run or the experiment to cancel.',
  });
}

/** Only tidies the UI: nothing polls a cancelled run's queue, so a server that is away does no harm. */
async function closeWorkflows(runs: Run[]): Promise<void> {
  await withTemporal(({ client }) =>
    Promise.allSettled(
      runs.map((run) =>
        client.workflow
          .getHandle(runWorkflowId(run.record().machine, run.id))
          .terminate('Cancelled by the user'),
      ),
    ),
  ).catch(() => {});
}
