// The one store of trials, kept per user. All that counts trials across runs reads it: a question's retries, the
// canary, forecasts, the weekly cap and kept baselines. How a run ended, and what became of its folder, makes no difference.
import { appendFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import * as z from 'zod';
import { Plan, PLAN_FORMAT } from '../../core/experiment/plan.ts';
import { RunSummary } from '../../core/run/run.ts';
import { TrialResult } from '../../core/run/trial.ts';
import {
  jsonLine,
  listFolder,
  parseJsonLines,
  readJson,
  readJsonIfPresent,
  readOrWarn,
  writeAtomic,
} from '../system/files.ts';
import { dataPath } from '../system/paths.ts';
import type { Run } from './run.ts';
import { readTrialResult } from './trial-files.ts';

const Entry = z.object({
  trial: TrialResult.optional(),
  /** With a trial: when it ran, and a hash of all that another trial must share for this one to stand in for it. */
  started_at: z.string().optional(),
  conditions: z.string().optional(),
  /** With a trial: how full each weekly window of its model was after it, from 0 to 1. Format 2 knew only the plan's. */
  weekly_use: z
    .union([
      z.record(z.string(), z.number()),
      z.number().transform((used): Record<string, number> => ({ 'seven day': used })),
    ])
    .optional(),
  scheduled_ms: z.number().optional(),
  verdict: z.object({ project_dir: z.string(), at: z.string(), summary: RunSummary }).optional(),
});
type Entry = z.infer<typeof Entry>;

const planPath = (runId: string) => dataPath('attempts', `${runId}.json`);
const entriesPath = (runId: string) => dataPath('attempts', `${runId}.jsonl`);
export const isRecorded = (runId: string) => existsSync(planPath(runId));

/** Enters a run that is about to spend, or one that spent under a release which kept its trials only in its folder. */
export function recordRun(run: Run): void {
  if (existsSync(entriesPath(run.id))) return;
  const plan = run.plan();
  if (!plan || plan.rehearsal) return;
  if (!isRecorded(run.id)) writeAtomic(planPath(run.id), JSON.stringify(plan), 0o600);

  const trials = run.trialLabels().flatMap((label) => readOrWarn(() => readTrialResult(run, label)) ?? []);
  const { summary, at } = run.status();
  const verdicts = summary ? [{ verdict: { project_dir: run.projectDir, at, summary } }] : [];
  const lines = [...trials.map((trial) => ({ trial })), ...verdicts].map(jsonLine).join('');
  appendFileSync(entriesPath(run.id), lines, { mode: 0o600, flush: true });
}

function append(run: Run, entry: Entry): void {
  if (run.record().rehearsal || !(run.hasAttempts() || run.record().shared)) return;
  recordRun(run);
  appendFileSync(entriesPath(run.id), jsonLine(entry), { flush: true });
}

/** Enters a graded trial, and then keeps a copy in its run's folder as evidence. */
export function recordTrial(
  run: Run,
  trial: TrialResult,
  more: Pick<Entry, 'started_at' | 'conditions' | 'weekly_use'> = {},
): void {
  append(run, { trial, ...more });
  run.writeJson(`trials/${trial.label}/result.json`, { format: 1, ...trial });
}

export function recordVerdict(run: Run, summary: RunSummary): void {
  append(run, { verdict: { project_dir: run.projectDir, at: new Date().toISOString(), summary } });
}

export function recordedPlans(): Plan[] {
  return listFolder(dataPath('attempts'))
    .filter((name) => /^[^.].*\.json$/.test(name))
    .flatMap((name) => readOrWarn(() => readJson(dataPath('attempts', name), Plan, PLAN_FORMAT)) ?? []);
}

const entriesOf = (runId: string) =>
  parseJsonLines(existsSync(entriesPath(runId)) ? readFileSync(entriesPath(runId), 'utf8') : '', Entry);

/** A run's graded trials in the order that they were asked for, and its latest verdict. */
export function recordOf(runId: string) {
  const entries = entriesOf(runId);
  const graded = entries.flatMap(({ trial, ...more }) =>
    trial ? [[trial.label, { trial, ...more }] as const] : [],
  );
  const distinct = [...new Map(graded).values()].sort((a, b) => a.trial.number - b.trial.number);
  return {
    graded: distinct,
    trials: distinct.map(({ trial }) => trial),
    verdict: entries.findLast(({ verdict }) => verdict)?.verdict,
  };
}

/** Entered before the attempt starts, so that void ones count against the weekly cap too. */
export function recordScheduledAttempt(run: Run): void {
  recordRun(run);
  appendFileSync(entriesPath(run.id), jsonLine({ scheduled_ms: Date.now() }), { flush: true });
}

/** When the attempts of scheduled runs began, at least since `sinceMs`. */
export function scheduledAttempts(sinceMs: number): number[] {
  const format1 = readJsonIfPresent(
    dataPath('scheduled-trials.json'),
    z.object({ started_ms: z.array(z.number()) }),
  );
  const recent = listFolder(dataPath('attempts'))
    .flatMap((name) => /^(.+)\.jsonl$/.exec(name)?.[1] ?? [])
    .filter((runId) => statSync(entriesPath(runId)).mtimeMs >= sinceMs);
  return [
    ...(format1?.started_ms ?? []),
    ...recent.flatMap(entriesOf).flatMap(({ scheduled_ms }) => scheduled_ms ?? []),
  ];
}

export interface Reading {
  trial: TrialResult;
  started_at?: string | undefined;
  weekly_use?: Record<string, number> | undefined;
}
