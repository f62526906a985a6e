import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  DefaultLogger,
  makeTelemetryFilterString,
  Runtime,
  Worker,
  type NativeConnection,
  type WorkerOptions,
} from '@temporalio/worker';
import { PACKAGE_DIR } from '../host/system/paths.ts';

const WIND_DOWN_MS = 1500;

let installed = false;

/** Commands handle signals themselves, and explain failures in their own words. */
export function installRuntime(): void {
  if (installed) return;
  installed = true;
  Runtime.install({
    shutdownSignals: [],
    logger: process.env['CALIBRATE_DEBUG'] ? new DefaultLogger('INFO') : new DefaultLogger('ERROR', () => {}),
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' }), forward: {} },
    },
  });
}

export function createWorker(
  { connection, namespace }: { connection: NativeConnection; namespace: string },
  options: WorkerOptions,
): Promise<Worker> {
  return Worker.create({
    connection,
    namespace,
    workflowBundle: { code: readFileSync(join(PACKAGE_DIR, 'dist', 'workflows.js'), 'utf8') },
    // After a kill, the next worker must not wait ten seconds for the dead one's sticky queue.
    stickyQueueScheduleToStartTimeout: '1s',
    // Cancellation arrives with a heartbeat.
    maxHeartbeatThrottleInterval: '1s',
    maxCachedWorkflows: 20,
    // Runs workflow code on this thread. A second thread would load the SDK again for every run, and its
    // five-second deadlock timer fails tasks on a machine that sleeps.
    debugMode: true,
    ...options,
  });
}

/** Runs a worker for the length of `work`. With the server away it takes 15 s or more to wind down, which is not waited for. */
export async function whileWorking<Result>(worker: Worker, work: () => Promise<Result>): Promise<Result> {
  const working = Promise.resolve().then(work);
  const patience = working.then(() => sleep(WIND_DOWN_MS, undefined, { ref: false }));
  await Promise.race([worker.runUntil(working), patience]);
  return working;
}
