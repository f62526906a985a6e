import { existsSync, readFileSync } from 'node:fs';
import * as z from 'zod';
import { StreamObserver } from '../../core/claude/observer.ts';
import type { TrialOutput } from '../../core/rules/rule.ts';
import { CauseSchema } from '../../core/run/run.ts';
import { TrialResult, Usage, type SetAsideAttempt } from '../../core/run/trial.ts';
import { readJsonIfPresent, writeJson } from '../system/files.ts';
import { forEachLine } from '../system/lines.ts';
import type { RunContext } from './context.ts';
import type { Run } from './run.ts';
import type { Spending, StoredStep } from './steps.ts';
import { recordTrial } from './store.ts';

/** How one client process ended. It is on disk before anything else hears of it. */
const Attempt = z.object({
  format: z.literal(1),
  attempt: z.number().int().positive(),
  started_at: z.iso.datetime(),
  outcome: z.enum(['succeeded', 'failed', 'void', 'waiting', 'parked']),
  reason: z.string(),
  causes: z.array(CauseSchema),
  resets_at_ms: z.number().nullable(),
  timed_out: z.boolean(),
  workspace_hash: z.string(),
  usage: Usage,
});
export type Attempt = z.infer<typeof Attempt>;

export const trialPath = (run: Run, label: string, name: string) => run.path('trials', label, name);

export const counts = ({ outcome }: Attempt) => outcome === 'succeeded' || outcome === 'failed';

export function writeAttempt(run: Run, label: string, attempt: Attempt): void {
  writeJson(trialPath(run, label, `attempt-${attempt.attempt}.json`), attempt);
}

export function readAttempts(run: Run, label: string): Attempt[] {
  const attempts: Attempt[] = [];
  for (;;) {
    const next = readJsonIfPresent(trialPath(run, label, `attempt-${attempts.length + 1}.json`), Attempt);
    if (!next) return attempts;
    attempts.push(next);
  }
}

export function setAside(attempts: Attempt[]): SetAsideAttempt[] {
  return attempts.flatMap(({ attempt, outcome, reason, usage }) =>
    outcome === 'succeeded' || outcome === 'failed' ? [] : [{ attempt, outcome, reason, ...usage }],
  );
}

export const readTrialResult = (run: Run, label: string) =>
  readJsonIfPresent(trialPath(run, label, 'result.json'), TrialResult);

export function writeTrialResult(run: Run, result: TrialResult): void {
  recordTrial(run, result);
  writeJson(trialPath(run, result.label, 'result.json'), { format: 1, ...result });
}

/** What counts against the cap. An attempt that died before reporting is charged as the dearest yet, else at its own cap. */
export function spendingAfter({ run, plan }: RunContext, step: StoredStep): Spending {
  const usages = step.trials.flatMap(({ label }) => readAttempts(run, label)).map(({ usage }) => usage);
  return usages.reduce(({ total_usd, dearest_usd }, { cost_estimate_usd, model_calls }) => {
    const unreported = model_calls === 0 ? 0 : dearest_usd || plan.limits.max_trial_cost_usd;
    return {
      total_usd: total_usd + (cost_estimate_usd ?? unreported),
      dearest_usd: Math.max(dearest_usd, cost_estimate_usd ?? 0),
    };
  }, step.spent_before);
}

const MAX_DIFF_CHARACTERS = 40_000;

export const streamPath = (run: Run, label: string) => run.path('raw', `${label}.stream.jsonl`);
export const diffPath = (run: Run, label: string) => run.path('diffs', `${label}.diff`);

export function replayStream(run: Run, label: string, options: { keepText?: boolean } = {}): StreamObserver {
  const observer = new StreamObserver(options);
  const path = streamPath(run, label);
  if (existsSync(path)) forEachLine(path, (line) => observer.observe(line));
  return observer;
}

export function trialOutputOf(run: Run): TrialOutput {
  return {
    exchanges: (label) => replayStream(run, label, { keepText: true }).exchanges,
    diff(label) {
      const diff = existsSync(diffPath(run, label)) ? readFileSync(diffPath(run, label), 'utf8') : '';
      return diff.length > MAX_DIFF_CHARACTERS
        ? `${diff.slice(0, MAX_DIFF_CHARACTERS)}\n… the rest is in diffs/${label}.diff`
        : diff;
    },
  };
}
