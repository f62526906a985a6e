import { setTimeout as sleep } from 'node:timers/promises';
import { EXIT, ExplainedError } from '../core/errors.ts';
import type { WorkerFile } from '../core/machine.ts';
import { runWorkflowId } from '../core/names.ts';
import { tryLock } from '../host/lock.ts';
import { handOver } from '../host/machine/handovers.ts';
import { liveWorker } from '../host/machine/worker-file.ts';
import { reopenRun } from '../host/runs/newest.ts';
import type { Run } from '../host/runs/run.ts';
import { workflowUrl } from '../host/server/address.ts';
import { note, print, printJson } from './output.ts';

export function requireWorker(): WorkerFile {
  const worker = liveWorker();
  if (worker?.connected) return worker;
  throw new ExplainedError({
    problem: `--detach needs a worker on this machine, and ${worker ? 'the one here has not reached its server' : 'none is running'}.`,
    remedy: 'Start one with `calibrate serve` or `calibrate service install`, or leave out --detach.',
  });
}

/** Leaves a run to this machine's worker. */
export async function detach(run: Run, onClaim: () => void, asJson: boolean): Promise<number> {
  const { ui_url } = requireWorker();
  const lock = tryLock(run.lockPath);
  if (lock) {
    onClaim();
    reopenRun(run);
    handOver(run);
    lock.release();
  }
  for (let tries = 0; tries < 100 && run.state() === 'paused'; tries++) await sleep(50);
  return showDetached(run.id, workflowUrl(ui_url, runWorkflowId(run.record().machine, run.id)), asJson);
}

export function showDetached(id: string, link: string | undefined, asJson: boolean): number {
  if (link) note(`Temporal UI: ${link}`);
  note('It runs in the background. `calibrate status` shows it, and `calibrate cancel` stops it.');
  if (asJson)
    printJson({ run_id: id, decision: null, valid: false, reasons: [], pairs: 0, state: 'running' });
  else print(id);
  return EXIT.ok;
}
