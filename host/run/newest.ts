import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { distinctCauses, type Cause } from '../../core/errors.ts';
import { decideFile } from '../../core/evidence/decide-file.ts';
import { sha256 } from '../../core/hash.ts';
import { slug } from '../../core/names.ts';
import { renderMarkdown } from '../../core/report/markdown.ts';
import { parkedReport } from '../../core/report/parked.ts';
import type { Owner } from '../../core/run/life.ts';
import type { RunRecord } from '../../core/run/run.ts';
import { readCached, writeAtomic, writeJson } from '../system/files.ts';
import { appendEvent } from './control.ts';
import { projectName } from './projects.ts';
import { Run } from './run.ts';

/** The top of `results/` mirrors the newest real run, where the script's users look for it. */
const MIRRORED = ['report.md', 'results.json', 'PARKED.md'] as const;
const SCRIPT_ONLY = [
  'preflight.json',
  'pre-run-evidence.json',
  'default_high.json',
  'lower_medium.json',
  'raw',
  'pre-artifacts',
];

const top = (projectDir: string, name: string) => join(projectDir, 'results', name);
/** Names the text that was last mirrored, to tell it from a file that the script or the user wrote. */
const receipt = (projectDir: string, name: string) => join(projectDir, 'results', '.mirrored', name);

export function clearNewest(projectDir: string, names: readonly string[] = MIRRORED): void {
  keepScriptResults(projectDir);
  for (const name of names) rmSync(top(projectDir, name), { force: true });
}

export function mirror(run: Run, name: (typeof MIRRORED)[number]): void {
  if (run.record().rehearsal) return;
  const content = readFileSync(run.path(name));
  clearNewest(run.projectDir, [name]);
  writeAtomic(receipt(run.projectDir, name), sha256(content));
  writeAtomic(top(run.projectDir, name), content);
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
  if (!run.record().rehearsal) clearNewest(run.projectDir);
  for (const name of [...MIRRORED, 'report.html']) rmSync(run.path(name), { force: true });
}

/** Moves what `benchmark.py` left at the top into a past run. */
function keepScriptResults(projectDir: string): void {
  const isOurs = (name: string) =>
    existsSync(receipt(projectDir, name)) &&
    readFileSync(receipt(projectDir, name), 'utf8') === sha256(readFileSync(top(projectDir, name)));
  const scriptFiles = [...MIRRORED, ...SCRIPT_ONLY].filter(
    (name) => existsSync(top(projectDir, name)) && !isOurs(name),
  );
  if (scriptFiles.length === 0) return;

  const at = new Date(
    Math.max(...scriptFiles.map((name) => statSync(top(projectDir, name)).mtimeMs)),
  ).toISOString();
  const run = new Run(projectDir, `script-${at.replace(/\D/g, '')}`);
  mkdirSync(run.path(), { recursive: true });
  for (const name of scriptFiles) renameSync(top(projectDir, name), run.path(name));
  const record: RunRecord = {
    format: 1,
    run_id: run.id,
    project: projectName(projectDir),
    experiment: 'quick',
    experiment_hash: sha256('script'),
    rule: 'quick',
    machine: slug(hostname().split('.')[0] ?? '', 'machine'),
    rehearsal: false,
    origin: 'script',
    cites: null,
    created_at: at,
    asked_at: at,
    credits_enabled: false,
    reserve_percent: null,
  };
  appendEvent(run.path(), { type: 'finish', summary: null });
  writeJson(run.path('run.json'), record);
}

/** The decision in the results of a run that the script made. */
export function scriptDecision(run: Run): string | undefined {
  const file = readCached(run.path('results.json'), z.looseObject({ format: z.undefined().optional() }));
  return file && decideFile(file, run.path('results.json')).decision;
}
