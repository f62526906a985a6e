import { appendFileSync, mkdirSync, readFileSync, renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import {
  DefaultLogger,
  makeTelemetryFilterString,
  Runtime,
  Worker,
  type NativeConnection,
  type WorkerOptions,
} from '@temporalio/worker';
import { MEGABYTE } from '../host/system/files.ts';
import { dataPath, PACKAGE_DIR } from '../host/system/paths.ts';
import { warn } from '../host/system/warn.ts';

const WIND_DOWN_MS = 1500;

let installed = false;

const MAX_LOG_BYTES = MEGABYTE;
/** A server that restarts makes errors for a few seconds, which are no news. */
const PATIENCE_MS = 10_000;
let trouble = { sinceMs: 0, lastMs: 0 };

export const temporalLogPath = () => dataPath('logs', 'temporal.log');

/** Keeps what the SDK has to say, and tells the user where once errors persist. */
export function logForTemporal(level: string, message: string, meta?: object): void {
  const line = `${new Date().toISOString()} ${level} ${message} ${inspect(meta ?? {}, { breakLength: Infinity })}\n`;
  if (process.env['CALIBRATE_DEBUG']) process.stderr.write(line);
  const path = temporalLogPath();
  try {
    mkdirSync(dirname(path), { recursive: true });
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES)
      renameSync(path, `${path}.old`);
    appendFileSync(path, line, { mode: 0o600 });
  } catch {
    // A full disk must not fail the worker as well.
  }

  if (level !== 'ERROR' && !/workflow (task|activation)/i.test(message)) return;
  const now = Date.now();
  trouble = { sinceMs: now - trouble.lastMs > 6 * PATIENCE_MS ? now : trouble.sinceMs, lastMs: now };
  if (now - trouble.sinceMs >= PATIENCE_MS)
    warn(
      `Temporal keeps reporting errors, and this command is waiting for them to pass. They are in ${path}. Ctrl-C loses nothing.`,
    );
}

/** Commands handle signals themselves, and explain failures in their own words. */
export function installRuntime(): void {
  if (installed) return;
  installed = true;
  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger('WARN', ({ level, message, meta }) => logForTemporal(level, message, meta)),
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
    // An execution that other code began would otherwise stay open for ever. Its run goes on from disk in a new one.
    workflowFailureErrorTypes: { '*': ['NondeterminismError'] },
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
