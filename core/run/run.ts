import * as z from 'zod';
import { Name, RunId, Sha256 } from '../names.ts';
import { Verdict } from './verdict.ts';

export const CauseSchema = z.object({ problem: z.string(), remedy: z.string() });

/** How Temporal names an experiment. The machine that is asked finds the files for itself. */
export const ExperimentRef = z.strictObject({ project: Name, experiment: Name, hash: Sha256 });
export type ExperimentRef = z.infer<typeof ExperimentRef>;

export const RunRequest = ExperimentRef.extend({ runId: RunId, machine: Name, rehearsal: z.boolean() });
export type RunRequest = z.infer<typeof RunRequest>;

/** `run.json`: what was asked for, and what the user has agreed to. */
export const RunRecord = z.object({
  format: z.literal(1),
  run_id: RunId,
  project: Name,
  experiment: Name,
  experiment_hash: Sha256,
  rule: z.string(),
  machine: Name,
  rehearsal: z.boolean(),
  origin: z.enum(['command', 'remote', 'schedule', 'script']),
  /** The run in this project that this one builds on. */
  cites: RunId.nullable(),
  created_at: z.iso.datetime(),
  /** When it was last asked for. Void attempts are counted from then. */
  asked_at: z.iso.datetime(),
  credits_enabled: z.boolean(),
  reserve_percent: z.number().nullable(),
});
export type RunRecord = z.infer<typeof RunRecord>;

export const RunSummary = Verdict.extend({
  run_id: z.string(),
  machine: z.string(),
  experiment: z.string(),
  rehearsal: z.boolean(),
  client_version: z.string(),
  cost_estimate_usd: z.number(),
});
export type RunSummary = z.infer<typeof RunSummary>;

/** `status.json`. A run is `open` while it is running or paused; its lock tells which. */
export const RunStatus = z.object({
  format: z.literal(1),
  state: z.enum(['open', 'parked', 'stopped', 'finished', 'cancelled']),
  at: z.iso.datetime(),
  causes: z.array(CauseSchema).default([]),
  summary: RunSummary.nullable().default(null),
});
export type RunStatus = z.infer<typeof RunStatus>;

/** Why a run ends before its rule does. Only after `voids` can it be resumed. */
export const Halt = z.enum(['voids', 'cost_cap', 'changed_evidence']);
export type Halt = z.infer<typeof Halt>;

export const MAX_VOIDS = 3;

/** A line of `progress.jsonl`. Markers are the protocol's own, and go to stdout. */
export const ProgressEvent = z.object({
  kind: z.enum(['marker', 'note', 'activity']),
  text: z.string(),
  detail: z.string().optional(),
  /** When the activity began. */
  since_ms: z.number().optional(),
});
export type ProgressEvent = z.infer<typeof ProgressEvent>;

export function requestOf(record: RunRecord): RunRequest {
  const { run_id, project, experiment, experiment_hash, machine, rehearsal } = record;
  return { runId: run_id, project, experiment, hash: experiment_hash, machine, rehearsal };
}

/** How one call of `runArm` ended. A park is thrown instead. */
export type ArmOutcome =
  | { outcome: 'counted'; turns: number | null; totalTokens: number | null; costUsd: number | null }
  | { outcome: 'void' | 'waiting'; reason: string; untilMs: number }
  | { outcome: 'halted'; halt: Halt };

/** The trials that are due, as the workflow sees them. */
export const DueTrials = z.strictObject({
  step: z.number().int().positive(),
  trials: z.array(z.strictObject({ number: z.number().int().positive(), arm: Name })),
  progress: z.string(),
});
export type DueTrials = z.infer<typeof DueTrials>;

export function runTitle({
  rehearsal,
  experiment,
  machine,
}: Pick<RunRequest, 'rehearsal' | 'experiment' | 'machine'>): string {
  return `${rehearsal ? 'REHEARSAL of ' : ''}${experiment} on ${machine}`;
}
