import { existsSync, readFileSync, renameSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import type { Agents } from '../../agents/agent.ts';
import { Arm } from '../../core/experiment/arm.ts';
import type { TrialRecords } from '../../core/report/trials.ts';
import { Cutoff } from '../../core/run/ending.ts';
import { CauseSchema } from '../../core/run/run.ts';
import { TrialResult, TrialSpec, Usage, type SetAsideAttempt } from '../../core/run/trial.ts';
import { parseTaskFile } from '../../core/tasks/task-file.ts';
import { listFolder, readJson, readJsonIfPresent, readOrWarn, readUserText } from '../system/files.ts';
import { TASK_FILE } from '../tasks/definition.ts';
import type { Run } from './run.ts';

/** Written before a client starts, so that whoever comes after a crash can tell what became of it. */
const Start = z.object({
  format: z.literal(1),
  attempt: z.number(),
  /** In format 1 only the run's steps have it. */
  trial: TrialSpec.optional(),
  started_at: z.iso.datetime(),
  scratch: z.string(),
  workspace_dir: z.string(),
  workspace_hash: z.string(),
  budget_usd: z.number(),
  cutoff: Cutoff.nullable(),
});
export type Start = z.infer<typeof Start>;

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
  limit_reached: TrialResult.shape.limit_reached,
  workspace_hash: z.string(),
  usage: Usage,
  /** It was stopped at what was left of the run's own cap. */
  reached_run_cap: z.literal(true).optional(),
  /** For an attempt that gave no last result: what it had cost when it was last asked. */
  cost_at_least_usd: z.number().optional(),
});
export type Attempt = z.infer<typeof Attempt>;

export const trialPath = (run: Run, label: string, name: string) => run.path('trials', label, name);

export const counts = ({ outcome }: Attempt) => outcome === 'succeeded' || outcome === 'failed';

export const readStart = (run: Run, label: string, attempt: number) =>
  readJsonIfPresent(trialPath(run, label, `start-${attempt}.json`), Start);

export function writeStart(run: Run, label: string, start: Start): void {
  run.writeJson(`trials/${label}/start-${start.attempt}.json`, start);
}

export const knownCost = ({ usage, cost_at_least_usd = 0 }: Attempt) =>
  Math.max(usage.cost_estimate_usd ?? 0, cost_at_least_usd);

export function writeAttempt(run: Run, label: string, attempt: Attempt): void {
  run.writeJson(`trials/${label}/attempt-${attempt.attempt}.json`, attempt);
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

const MAX_DIFF_CHARACTERS = 40_000;
export const RAW_SUFFIXES = ['stream.jsonl', 'stdout.json', 'stderr.txt'];

export const rawPrefix = (run: Run, label: string) => run.path('raw', label);
export const failedTestsFile = (label: string) => `trials/${label}/failed-tests.json`;
export const diffFile = (label: string) => `diffs/${label}.diff`;

/** Keeps the output of an attempt that does not count, and frees the label's names for the next. */
export function archiveRawFiles(run: Run, label: string, attempt: number): void {
  for (const suffix of RAW_SUFFIXES) {
    const path = `${rawPrefix(run, label)}.${suffix}`;
    if (existsSync(path)) renameSync(path, `${rawPrefix(run, label)}.attempt-${attempt}.${suffix}`);
  }
}

const FailedTests = z.object({ tests: z.array(z.object({ test: z.string(), output: z.string() })) });

/** A file that is missing or damaged leaves a gap in the report, and never stands between a run and its verdict. */
export function trialOutputOf(
  run: Run,
  { baseline, candidates }: { baseline: Arm; candidates: Arm[] },
  agents: Agents,
): TrialRecords {
  const armOf = (trial: { arm: string }) => candidates.find(({ name }) => name === trial.arm) ?? baseline;
  const prompts = new Map<string, string[]>();
  let asked: TrialSpec[] | undefined;
  const unchecked = { expected: { model: '', version: '' }, messageCount: 1 };
  return {
    messages({ label, task, message_count }) {
      if (message_count !== undefined) {
        asked ??= readOrWarn(() => readTrialSpecs(run)) ?? [];
        return asked.find((trial) => trial.label === label)?.messages ?? [];
      }
      if (!prompts.has(task)) prompts.set(task, readOrWarn(() => frozenPrompt(run, task)) ?? []);
      return prompts.get(task) ?? [];
    },
    async steps(trial) {
      // A worker must go on sending heartbeats while it reads hundreds of streams.
      await setImmediate();
      return agents.of(armOf(trial)).readSteps(rawPrefix(run, trial.label));
    },
    failedTests: (label) =>
      readOrWarn(() => readJsonIfPresent(run.path(failedTestsFile(label)), FailedTests))?.tests ?? [],
    exchanges: (trial) =>
      agents
        .of(armOf(trial))
        .read({ ...unchecked, arm: armOf(trial), outputPrefix: rawPrefix(run, trial.label) }).exchanges,
    diff(label) {
      const path = run.path(diffFile(label));
      const diff = existsSync(path) ? readFileSync(path, 'utf8') : '';
      return diff.length > MAX_DIFF_CHARACTERS
        ? `${diff.slice(0, MAX_DIFF_CHARACTERS)}\n… the rest is in ${diffFile(label)}`
        : diff;
    },
  };
}

function frozenPrompt(run: Run, task: string): string[] {
  const path = run.path('pre-artifacts', 'tasks', task, TASK_FILE);
  const spec = existsSync(path) ? parseTaskFile(readUserText(path), path).spec : null;
  return spec ? [spec.prompt] : [];
}

const Step = z.object({ trials: z.array(TrialSpec) });

/**
 * Every trial that has a label in the run. Earlier formats listed in `steps/` those that their rule asked for, and could
 * run another for the same turn ahead of it, so the listed ones come first.
 */
export function readTrialSpecs(run: Run): TrialSpec[] {
  const listed = listFolder(run.path('steps'))
    .filter((name) => /^\d+\.json$/.test(name))
    .flatMap((name) => readJson(run.path('steps', name), Step).trials);
  const labels = new Set(listed.map(({ label }) => label));
  const others = run
    .trialLabels()
    .filter((label) => !labels.has(label))
    .flatMap(
      (label) =>
        readStart(run, label, 1)?.trial ??
        readJsonIfPresent(trialPath(run, label, 'result.json'), TrialSpec) ??
        [],
    );
  return [...listed, ...others];
}
