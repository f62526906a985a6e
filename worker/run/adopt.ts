import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { WorkflowNotFoundError } from '@temporalio/common';
import { explain } from '../../core/errors.ts';
import { isLive } from '../../core/run/life.ts';
import { assignedRuns } from '../../host/machine/worker.ts';
import { reopenRun } from '../../host/run/mirror.ts';
import { Run } from '../../host/run/run.ts';
import { isCodeReplaced } from '../../host/system/installation.ts';
import type { Temporal } from '../connection.ts';
import { workflowIdOf } from '../executions.ts';
import { hostRun } from './host-run.ts';

const MAX_PAUSE_MS = 2000;

/** Serves the runs that are assigned to this machine's worker, each on its own queue. */
export function createAdopter(
  temporal: Temporal,
  signal: AbortSignal,
  log: (line: string) => void,
  onEnd: () => void,
) {
  const adopted = new Map<string, Promise<void>>();
  function scan(): void {
    for (const run of signal.aborted || isCodeReplaced() ? [] : assignedRuns()) {
      if (adopted.has(run.id)) continue;
      const serving = adopt(temporal, run, signal, log)
        .catch((error: unknown) => {
          log(`${run.id}: ${explain(error).message}`);
          return sleep(10_000, undefined, { signal }).catch(() => {});
        })
        .finally(() => {
          adopted.delete(run.id);
          onEnd();
          scan(); // It may have been asked for again meanwhile.
        });
      adopted.set(run.id, serving);
    }
  }
  return { scan, settled: () => Promise.all(adopted.values()) };
}

async function adopt(
  temporal: Temporal,
  run: Run,
  signal: AbortSignal,
  log: (line: string) => void,
): Promise<void> {
  const { owner } = run.status();
  if (owner?.kind !== 'worker') return;
  const { asker } = owner;
  const workflowId = workflowIdOf(run.record());
  const isOpen = (id: string) =>
    temporal.client.workflow
      .getHandle(id)
      .describe()
      .then(
        ({ status }) => status.name === 'RUNNING',
        (error: unknown) => (error instanceof WorkflowNotFoundError ? false : Promise.reject(error)),
      );
  const isStillOurs = () =>
    !signal.aborted && !isCodeReplaced() && isDeepStrictEqual(run.status().owner, owner);

  // An asker that sleeps or was killed starts the run when it comes back, however late.
  for (
    let pauseMs = 100;
    asker && !(await isOpen(workflowId));
    pauseMs = Math.min(pauseMs * 1.2, MAX_PAUSE_MS)
  ) {
    if (!isStillOurs() || !run.isUnfinished() || !(await isOpen(asker))) break;
    await sleep(pauseMs);
  }

  const lock = await run.own();
  if (!lock) return sleep(MAX_PAUSE_MS);
  try {
    if (!isStillOurs()) return;
    // A finished run is served too while its workflow is open, since that may not have heard yet.
    const { state, pausedByUser } = run.status();
    const isDue = asker === null && (state === 'paused' || isLive(state));
    if (state !== 'cancelled' && !pausedByUser && (isDue || (await isOpen(workflowId)))) {
      reopenRun(run, 'start', owner);
      log(`${run.id}: running`);
      await hostRun(temporal, run, lock, signal, { mayStart: asker === null });
      if (signal.aborted || isCodeReplaced()) return; // The next worker carries on.
    }
    run.send({ type: 'leave' });
    const left = run.status();
    log(`${run.id}: ${left.summary?.decision ?? left.state}`);
    // Whoever asked for a run that was paused here would otherwise wait for ever.
    if (left.state === 'cancelled' || left.pausedByUser)
      await temporal.client.workflow
        .getHandle(workflowId)
        .terminate('Paused or cancelled on its machine')
        .catch(() => {});
  } finally {
    lock.release();
  }
}
