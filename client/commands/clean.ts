import { Option, type Command } from 'commander';
import * as z from 'zod';
import { loadAgents } from '../../agents/index.ts';
import { EXIT, explain } from '../../core/errors.ts';
import { evidenceLeftovers } from '../../features/clean/evidence.ts';
import {
  cacheLeftovers,
  clientLeftovers,
  workspaceLeftovers,
  type Leftover,
} from '../../features/clean/leftovers.ts';
import { neededNow, surveyNeeds, type Needs } from '../../features/clean/needs.ts';
import { installedServices, uninstallServices } from '../../features/service/install.ts';
import { serviceManager } from '../../features/service/manager.ts';
import { configuredServer } from '../../host/machine/server-address.ts';
import { recordedPorts } from '../../host/machine/server.ts';
import { machineName, readWorkerFile } from '../../host/machine/worker.ts';
import { MEGABYTE } from '../../host/system/files.ts';
import { configPath, dataPath } from '../../host/system/paths.ts';
import { withTemporal } from '../../worker/temporal.ts';
import { action, type Invocation } from '../action.ts';
import { JSON_FLAG } from '../flags.ts';
import { print, printJson } from '../terminal/output.ts';

export function declare(command: Command): void {
  command
    .option(
      '--all',
      "also this machine's schedules, services, downloaded tools and clients kept for a comparison",
    )
    .addOption(
      new Option('--evidence <run...>', 'instead, remove the runs with these whole ids').conflicts('all'),
    )
    .option('--dry-run', 'only say what would be removed')
    .option(...JSON_FLAG)
    .action(action(clean));
}

const Options = z.object({
  all: z.boolean().default(false),
  dryRun: z.boolean().default(false),
  evidence: z.array(z.string()).optional(),
  json: z.boolean().default(false),
});

async function clean({ projectDir, options }: Invocation): Promise<number> {
  const { all, dryRun, evidence, json } = Options.parse(options);
  const needs = surveyNeeds(projectDir);
  // In this order, and each after the one before: schedules need the server, and the server needs its tools.
  const searches: (() => Leftover[] | Promise<Leftover[]>)[] = evidence
    ? [() => evidenceLeftovers(projectDir, evidence)]
    : [
        ...(all ? [() => scheduleLeftovers(needs), () => serviceLeftovers(needs)] : []),
        () => cacheLeftovers(needs, all),
        async () => clientLeftovers(await loadAgents(), projectDir, all),
        () => workspaceLeftovers(projectDir, surveyNeeds(projectDir)),
      ];

  const found: Leftover[] = [];
  for (const search of searches) {
    for (const leftover of await search()) {
      if (!dryRun && !leftover.keptBecause) await leftover.remove();
      if (!json) print(describe(leftover, dryRun));
      found.push(leftover);
    }
  }

  const removed = found.filter(({ keptBecause }) => !keptBecause);
  if (json) {
    printJson({
      dry_run: dryRun,
      removed: removed.map(({ kind, name, bytes }) => ({ kind, name, bytes })),
      kept: found.flatMap(({ kind, name, keptBecause: reason }) => (reason ? [{ kind, name, reason }] : [])),
    });
    return EXIT.ok;
  }
  const total = size(removed.reduce((sum, { bytes }) => sum + (bytes ?? 0), 0));
  print(removed.length === 0 ? 'Nothing to remove.' : `${dryRun ? 'Would free' : 'Freed'} ${total}.`);
  if (all)
    print(
      `Evidence stays in each project, your settings in ${configPath()}, and ledgers and Temporal's history in ${dataPath()}.`,
    );
  return EXIT.ok;
}

function describe({ kind, name, bytes, keptBecause }: Leftover, dryRun: boolean): string {
  if (keptBecause) return `Kept ${kind} ${name}: ${keptBecause}`;
  return `${dryRun ? 'Would remove' : 'Removed'} ${kind} ${name}${bytes === null ? '' : ` (${size(bytes)})`}`;
}

const size = (bytes: number) => `${(bytes / MEGABYTE).toFixed(1)} MB`;

/** This machine's watches. Removing one ends its tick, and with that any run which the tick started. */
export async function scheduleLeftovers(needs: Needs): Promise<Leftover[]> {
  const schedule = (name: string, keptBecause?: string): Leftover => ({
    kind: 'schedule',
    name,
    bytes: null,
    keptBecause,
    async remove() {
      const { endWatch } = await import('../../worker/machine/schedules.ts');
      await withTemporal((temporal) => endWatch(temporal, name));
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
      (await import('../../worker/machine/schedules.ts')).listWatches(temporal),
    );
    return [
      ...watches.filter((watch) => watch.machine === machine).map(({ id }) => schedule(id, neededNow(needs))),
      ...elsewhere,
    ];
  } catch (error) {
    return [unknown(explain(error).message)];
  }
}

export function serviceLeftovers(needs: Needs): Leftover[] {
  const manager = serviceManager();
  return installedServices(manager).map((name) => ({
    kind: 'service',
    name: manager.definitionPath(name),
    bytes: null,
    keptBecause: neededNow(needs),
    remove: () => uninstallServices(manager),
  }));
}
