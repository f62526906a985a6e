import { explain } from '../core/errors.ts';
import type { Leftover } from '../host/clean/leftover.ts';
import { neededNow, type Needs } from '../host/clean/needs.ts';
import { readWorkerFile } from '../host/machine/worker-file.ts';
import { machineName } from '../host/projects.ts';
import { configuredServer } from '../host/server/address.ts';
import { recordedPorts } from '../host/server/embedded.ts';
import { withTemporal } from '../worker/temporal.ts';

/** This machine's watches. Removing one ends its tick, and with that any run which the tick started. */
export async function scheduleLeftovers(needs: Needs): Promise<Leftover[]> {
  const schedule = (name: string, keptBecause?: string): Leftover => ({
    kind: 'schedule',
    name,
    bytes: null,
    keptBecause,
    async remove() {
      const { deleteSchedule } = await import('../worker/schedules.ts');
      await withTemporal((temporal) => deleteSchedule(temporal, name));
    },
  });
  const machine = machineName();
  const unknown = (why: string) => schedule(`watch:${machine}:*`, why);

  const ports = recordedPorts();
  const reachable = configuredServer()?.address ?? (ports && `127.0.0.1:${ports.port}`);
  const joined = readWorkerFile()?.address;
  const elsewhere =
    joined && joined !== reachable
      ? [unknown(`any on the server at ${joined} need TEMPORAL_ADDRESS set to it`)]
      : [];
  if (!reachable) return elsewhere;
  try {
    const watches = await withTemporal(async (temporal) =>
      (await import('../worker/schedules.ts')).listWatches(temporal),
    );
    return [
      ...watches.filter((watch) => watch.machine === machine).map(({ id }) => schedule(id, neededNow(needs))),
      ...elsewhere,
    ];
  } catch (error) {
    return [unknown(explain(error).message)];
  }
}
