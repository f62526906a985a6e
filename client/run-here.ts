import { setTimeout as sleep } from 'node:timers/promises';
import { beginAttest } from '../host/gates/attest.ts';
import { tryLock, waitForLock } from '../host/lock.ts';
import { takeBack } from '../host/machine/handovers.ts';
import { liveWorker } from '../host/machine/worker-file.ts';
import { RunContext } from '../host/runs/context.ts';
import { reopenRun } from '../host/runs/newest.ts';
import type { Run } from '../host/runs/run.ts';
import { withTemporal } from '../worker/temporal.ts';
import { note } from './output.ts';

/** Works on a run in this process, so that ending the process ends the spending. If another has it, this one watches. */
export async function runHere(run: Run, signal: AbortSignal, onClaim: () => void): Promise<void> {
  // Asking whether a run is live takes its lock for an instant, so one refusal proves nothing.
  const lock = tryLock(run.lockPath) ?? (await sleep(100).then(() => tryLock(run.lockPath)));
  if (!lock) return watchOther(run, signal);
  try {
    if (!run.isUnfinished()) return;
    takeBack(run);
    onClaim();
    reopenRun(run);
    await beginAttest(new RunContext(run, signal));
    await withTemporal(async (temporal) => {
      const [{ hostRun }, { workflowLink }, { workflowIdOf }] = await Promise.all([
        import('../worker/host-run.ts'),
        import('../worker/connection.ts'),
        import('../worker/executions.ts'),
      ]);
      const link = workflowLink(temporal, workflowIdOf(run.record()));
      const fleeting = temporal.server.embedded && !liveWorker();
      if (link) note(`Temporal UI: ${link}${fleeting ? ' (later, `calibrate serve` opens it again)' : ''}`);
      await hostRun(temporal, run, signal);
    });
  } finally {
    lock.release();
  }
}

async function watchOther(run: Run, signal: AbortSignal): Promise<void> {
  note(`Attached to ${run.id}, which another process is running.`);
  const free = async (options = {}) =>
    (await waitForLock(run.lockPath, { shared: true, ...options })).release();
  await free({ signal }).catch(async () => {
    run.requestPause();
    await free();
  });
}
