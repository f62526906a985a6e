import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowNotFoundError } from '@temporalio/client';
import { explain } from '../../core/errors.ts';
import { listHandovers, takeBack, type HandedRun } from '../../host/machine/handovers.ts';
import { reopenRun } from '../../host/run/newest.ts';
import { tryLock } from '../../host/system/lock.ts';
import type { Temporal } from '../connection.ts';
import { workflowIdOf } from '../executions.ts';
import { hostRun } from './host-run.ts';

const MAX_PAUSE_MS = 2000;

/** Serves the runs that are handed to this machine's worker, each on its own queue. */
export function createAdopter(
  temporal: Temporal,
  signal: AbortSignal,
  log: (line: string) => void,
  onEnd: () => void,
) {
  const adopted = new Map<string, Promise<void>>();
  return {
    scan(): void {
      for (const handover of signal.aborted ? [] : listHandovers()) {
        const { run } = handover;
        if (adopted.has(run.id)) continue;
        const serving = adopt(temporal, handover, signal, log)
          .catch((error: unknown) => {
            log(`${run.id}: ${explain(error).message}`);
            return sleep(10_000, undefined, { signal }).catch(() => {});
          })
          .finally(() => {
            adopted.delete(run.id);
            onEnd();
          });
        adopted.set(run.id, serving);
      }
    },
    settled: () => Promise.all(adopted.values()),
  };
}

async function adopt(
  temporal: Temporal,
  { run, mayStart, asker }: HandedRun,
  signal: AbortSignal,
  log: (line: string) => void,
): Promise<void> {
  if (!existsSync(run.path('run.json'))) return takeBack(run);
  const workflow = temporal.client.workflow.getHandle(workflowIdOf(run.record()));
  const isOpen = (handle = workflow) =>
    handle.describe().then(
      ({ status }) => status.name === 'RUNNING',
      (error: unknown) => (error instanceof WorkflowNotFoundError ? false : Promise.reject(error)),
    );
  const stands = () => listHandovers().some((each) => each.run.id === run.id && each.asker === asker);
  // An asker that sleeps or was killed starts the run when it comes back, however late.
  for (let pauseMs = 100; !mayStart && !(await isOpen()); pauseMs = Math.min(pauseMs * 1.2, MAX_PAUSE_MS)) {
    const wanted = asker && run.isUnfinished() && (await isOpen(temporal.client.workflow.getHandle(asker)));
    if (signal.aborted || !stands()) return;
    if (!wanted) return takeBack(run);
    await sleep(pauseMs);
  }

  const lock = tryLock(run.lockPath);
  if (!lock) return;
  try {
    if (!stands()) return;
    // A finished run is served too, since its workflow may not have heard yet.
    const { state } = run.status();
    if (state === 'cancelled' || (mayStart && state !== 'open' && !(await isOpen()))) return takeBack(run);
    if (state === 'parked' || state === 'stopped') reopenRun(run);
    log(`${run.id}: running`);
    await hostRun(temporal, run, signal, { mayStart });
    if (signal.aborted) return; // The next worker carries on.
    takeBack(run);
    log(`${run.id}: ${run.status().summary?.decision ?? run.status().state.replace('open', 'paused')}`);
    // Whoever asked for a run that was paused here would otherwise wait for ever.
    if (run.shouldStop()) await workflow.terminate('Paused or cancelled on its machine').catch(() => {});
  } finally {
    lock.release();
  }
}
