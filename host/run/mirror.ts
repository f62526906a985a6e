import { readFileSync, rmSync } from 'node:fs';
import * as z from 'zod';
import { distinctCauses, type Cause } from '../../core/errors.ts';
import { decideFile } from '../../core/evidence/decide-file.ts';
import { renderMarkdown } from '../../core/report/markdown.ts';
import { parkedReport } from '../../core/report/parked.ts';
import type { Owner } from '../../core/run/life.ts';
import { readCached } from '../system/files.ts';
import { openResultsDir, removeMirrored, resultsDir, writeMirrored } from '../system/results.ts';
import { Run } from './run.ts';

/** The top of `results/` mirrors the newest real run, where the script's users look for it. */
const MIRRORED = ['report.md', 'results.json', 'PARKED.md'] as const;

export function clearMirror(projectDir: string, names: readonly string[] = MIRRORED): void {
  for (const name of names) removeMirrored(resultsDir(projectDir), name);
}

export function mirror(run: Run, name: (typeof MIRRORED)[number]): void {
  if (!run.record().rehearsal)
    writeMirrored(openResultsDir(run.projectDir), name, readFileSync(run.path(name)));
}

export function parkRun(run: Run, causes: Cause[]): void {
  const distinct = distinctCauses(causes);
  run.write('PARKED.md', renderMarkdown(parkedReport(run.record(), distinct, run.hasAttempts())));
  mirror(run, 'PARKED.md');
  run.send({ type: 'park', causes: distinct });
}

/** Gives a run to `owner`, and takes down what it left when it parked or stopped. The caller holds its lock. */
export function reopenRun(run: Run, type: 'assign' | 'start', owner: Owner): void {
  if (!run.isUnfinished()) return;
  run.send({ type, owner });
  if (!run.record().rehearsal) clearMirror(run.projectDir);
  for (const name of [...MIRRORED, 'report.html']) rmSync(run.path(name), { force: true });
}

/** The decision in the results of a run that the script made. */
export function scriptDecision(run: Run): string | undefined {
  const file = readCached(run.path('results.json'), z.looseObject({ format: z.undefined().optional() }));
  return file && decideFile(file, run.path('results.json')).decision;
}
