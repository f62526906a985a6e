import { rmSync } from 'node:fs';
import * as z from 'zod';
import { Run } from '../run/run.ts';
import { listFolder, readCached, writeJson } from '../system/files.ts';
import { dataPath } from '../system/paths.ts';

/** A run that this machine's worker is to serve. It outlasts the worker, so a restarted one carries on. */
const Handover = z.object({
  format: z.literal(1),
  project_dir: z.string(),
  run_id: z.string(),
  /** False when another workflow starts the run, and may yet withdraw the request. */
  may_start: z.boolean(),
  /** That workflow's id. */
  asker: z.string().nullable().default(null),
});

const handoverPath = (runId: string) => dataPath('handovers', `${runId}.json`);

export function handOver(run: Run, asker: string | null = null): void {
  writeJson(handoverPath(run.id), {
    format: 1,
    project_dir: run.projectDir,
    run_id: run.id,
    may_start: asker === null,
    asker,
  });
}

export function takeBack(run: Run): void {
  rmSync(handoverPath(run.id), { force: true });
}

export interface HandedRun {
  run: Run;
  mayStart: boolean;
  asker: string | null;
}

export function listHandovers(): HandedRun[] {
  return listFolder(dataPath('handovers'))
    .flatMap((file) =>
      file.endsWith('.json') ? (readCached(dataPath('handovers', file), Handover) ?? []) : [],
    )
    .map(({ project_dir, run_id, may_start, asker }) => ({
      run: new Run(project_dir, run_id),
      mayStart: may_start,
      asker,
    }));
}
