import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowNotFoundError } from '@temporalio/client';
import { explain } from '../core/errors.ts';
import { tryLock } from '../host/lock.ts';
import { listHandovers, takeBack } from '../host/machine/handovers.ts';
import { reopenRun } from '../host/runs/newest.ts';
import type { Run } from '../host/runs/run.ts';
import type { Temporal } from './connection.ts';
import { workflowIdOf } from './executions.ts';
import { hostRun } from './host-run.ts';

/** How long an asker has to start the run that it asked for. */
const START_WAIT_MS = 60_000;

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
      for (const { run, mayStart } of signal.aborted ? [] : listHandovers()) {
        if (adopted.has(run.id)) continue;
        const serving = adopt(temporal, run, mayStart, signal, log)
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
  run: Run,
  mayStart: boolean,
  signal: AbortSignal,
  log: (line: string) => void,
): Promise<void> {
  if (!existsSync(run.path('run.json'))) return takeBack(run);
  const workflow = temporal.client.workflow.getHandle(workflowIdOf(run.record()));
  const isOpen = () =>
    workflow.describe().then(
      ({ status }) => status.name === 'RUNNING',
      (error: unknown) => (error instanceof WorkflowNotFoundError ? false : Promise.reject(error)),
    );
  const deadline = Date.now() + START_WAIT_MS;
  while (!mayStart && !(await isOpen())) {
    if (signal.aborted) return;
    if (Date.now() > deadline || !run.isUnfinished()) return takeBack(run);
    await sleep(100);
  }

  const lock = tryLock(run.lockPath);
  if (!lock) return;
  try {
    if (!listHandovers().some((handover) => handover.run.id === run.id)) return;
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
