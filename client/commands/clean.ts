import * as z from 'zod';
import { EXIT } from '../../core/errors.ts';
import { cacheLeftovers } from '../../host/clean/caches.ts';
import { clientLeftovers } from '../../host/clean/clients.ts';
import { evidenceLeftovers } from '../../host/clean/evidence.ts';
import type { Leftover } from '../../host/clean/leftover.ts';
import { surveyNeeds } from '../../host/clean/needs.ts';
import { serviceLeftovers } from '../../host/clean/services.ts';
import { workspaceLeftovers } from '../../host/clean/workspaces.ts';
import { MEGABYTE } from '../../host/files.ts';
import { configPath, dataPath } from '../../host/paths.ts';
import type { Invocation } from '../action.ts';
import { print, printJson } from '../output.ts';
import { scheduleLeftovers } from '../schedule-leftovers.ts';

const Options = z.object({
  all: z.boolean().default(false),
  dryRun: z.boolean().default(false),
  evidence: z.array(z.string()).optional(),
  json: z.boolean().default(false),
});

export default async function clean({ projectDir, options }: Invocation): Promise<number> {
  const { all, dryRun, evidence, json } = Options.parse(options);
  const needs = surveyNeeds(projectDir);
  // In this order, and each after the one before: schedules need the server, and the server needs its tools.
  const searches: (() => Leftover[] | Promise<Leftover[]>)[] = evidence
    ? [() => evidenceLeftovers(projectDir, evidence)]
    : [
        ...(all ? [() => scheduleLeftovers(needs), () => serviceLeftovers(needs)] : []),
        () => cacheLeftovers(needs, all),
        () => clientLeftovers(surveyNeeds(projectDir)),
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
      `Evidence stays in each project's results/, your settings in ${configPath()}, and ledgers and Temporal's history in ${dataPath()}.`,
    );
  return EXIT.ok;
}

function describe({ kind, name, bytes, keptBecause }: Leftover, dryRun: boolean): string {
  if (keptBecause) return `Kept ${kind} ${name}: ${keptBecause}`;
  return `${dryRun ? 'Would remove' : 'Removed'} ${kind} ${name}${bytes === null ? '' : ` (${size(bytes)})`}`;
}

const size = (bytes: number) => `${(bytes / MEGABYTE).toFixed(1)} MB`;
