import { unwatchFile, watchFile } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createMachineActivities, presenceActivities } from '../../activities/machine/activities.ts';
import { auditTotals } from '../../agents/index.ts';
import { ExplainedError } from '../../core/errors.ts';
import { machineQueue } from '../../core/names.ts';
import type { Machine } from '../../host/machine/requests.ts';
import { instanceId, workerFilePath } from '../../host/machine/worker.ts';
import { isCodeReplaced } from '../../host/system/installation.ts';
import type { Temporal } from '../connection.ts';
import { createAdopter } from '../run/adopt.ts';
import { createWorker, whileWorking } from '../runtime.ts';
import { announcePresence, isRecent, lastReport } from './machines.ts';

/** For a project that was out of reach, as on a disk that was unplugged. */
const SCAN_MS = 60_000;
const PRESENCE_CHECK_MS = 5 * 60_000;

export interface Serving {
  signal: AbortSignal;
  log(line: string): void;
  onReady(): void;
}

/** Serves a machine's own queue, and the runs that are handed to it, until `signal` aborts or its code is replaced. */
export async function serveMachine(temporal: Temporal, machine: Machine, serving: Serving): Promise<void> {
  const { signal } = serving;
  const other = await lastReport(temporal, machine.name);
  if (other && isRecent(other) && other.instance !== instanceId()) {
    throw new ExplainedError({
      problem: `Another machine is working under the name ${machine.name}.`,
      remedy: 'Give this one its own with --machine NAME.',
    });
  }

  const presence = presenceActivities(machine);
  const adopter = createAdopter(temporal, signal, (line) => serving.log(line), presence.invalidate);
  const activities = createMachineActivities(machine, presence, () => adopter.scan(), auditTotals);
  const worker = await createWorker(temporal, { taskQueue: machineQueue(machine.name), activities });
  await announcePresence(temporal, machine.name);
  // The server may have been started again on an empty database.
  const keepPresent = async () =>
    (await lastReport(temporal, machine.name)) ?? announcePresence(temporal, machine.name);

  await whileWorking(worker, async () => {
    const timers = [
      setInterval(() => adopter.scan(), SCAN_MS),
      setInterval(() => void keepPresent().catch(() => {}), PRESENCE_CHECK_MS),
    ];
    watchFile(workerFilePath(), { interval: 200 }, adopter.scan);
    serving.onReady();
    adopter.scan();
    while (!signal.aborted && !isCodeReplaced()) await sleep(1000, undefined, { signal }).catch(() => {});
    timers.forEach(clearInterval);
    unwatchFile(workerFilePath());
    await adopter.settled();
  });
}
