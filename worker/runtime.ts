import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  DefaultLogger,
  makeTelemetryFilterString,
  Runtime,
  Worker,
  type NativeConnection,
  type WorkerOptions,
} from '@temporalio/worker';
import { PACKAGE_DIR } from '../host/paths.ts';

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
    ...options,
  });
}
