// What every real run has spent and found is also kept per user. However a run ends, and whatever becomes of its
// folder, it still counts as an attempt at its question, and its losses and its verdict still count too.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import * as z from 'zod';
import { Plan } from '../../core/experiment/plan.ts';
import { RunSummary } from '../../core/run/run.ts';
import { TrialResult } from '../../core/run/trial.ts';
import { listFolder, readJson, readOrWarn, writeAtomic } from '../system/files.ts';
import { dataPath } from '../system/paths.ts';
import type { Run } from './run.ts';

const Entry = z.object({
  trial: TrialResult.optional(),
  verdict: z.object({ project_dir: z.string(), at: z.string(), summary: RunSummary }).optional(),
});
type Entry = z.infer<typeof Entry>;

const planPath = (runId: string) => dataPath('attempts', `${runId}.json`);
const entriesPath = (runId: string) => dataPath('attempts', `${runId}.jsonl`);
/** A line break comes first, in case a crash left half a line. */
const lineOf = (entry: Entry) => `\n${JSON.stringify(entry)}`;

export const isRecorded = (runId: string) => existsSync(planPath(runId));

/** Enters a run that is about to spend, or one that spent under a release which kept its trials only in its folder. */
export function recordRun(run: Run): void {
  if (existsSync(entriesPath(run.id))) return;
  const plan = run.plan();
  if (!plan || plan.rehearsal) return;
  const trials = listFolder(run.path('trials'))
    .map((label) => run.path('trials', label, 'result.json'))
    .flatMap((path) => (existsSync(path) && readOrWarn(() => readJson(path, TrialResult))) || []);
  const { summary, at } = run.status();
  const verdicts = summary ? [{ verdict: { project_dir: run.projectDir, at, summary } }] : [];
  writeAtomic(planPath(run.id), JSON.stringify(plan), 0o600);
  writeAtomic(
    entriesPath(run.id),
    [...trials.map((trial) => ({ trial })), ...verdicts].map(lineOf).join(''),
    0o600,
  );
}

function append(run: Run, entry: Entry): void {
  if (run.record().rehearsal || !run.hasAttempts()) return;
  recordRun(run);
  appendFileSync(entriesPath(run.id), lineOf(entry), { flush: true });
}

export const recordTrial = (run: Run, trial: TrialResult) => append(run, { trial });

export function recordVerdict(run: Run, summary: RunSummary): void {
  append(run, { verdict: { project_dir: run.projectDir, at: new Date().toISOString(), summary } });
}

export function recordedPlans(): Plan[] {
  return listFolder(dataPath('attempts'))
    .filter((name) => /^[^.].*\.json$/.test(name))
    .flatMap((name) => readOrWarn(() => readJson(dataPath('attempts', name), Plan)) ?? []);
}

export function recordOf(runId: string): { trials: TrialResult[]; verdict: Entry['verdict'] } {
  const text = existsSync(entriesPath(runId)) ? readFileSync(entriesPath(runId), 'utf8') : '';
  const entries = text.split('\n').flatMap(parseEntry);
  const trials = new Map(entries.flatMap(({ trial }) => (trial ? [[trial.number, trial] as const] : [])));
  return {
    trials: [...trials.values()].sort((a, b) => a.number - b.number),
    verdict: entries.findLast(({ verdict }) => verdict)?.verdict,
  };
}

function parseEntry(line: string): Entry[] {
  try {
    return [Entry.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}
