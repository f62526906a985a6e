import * as z from 'zod';
import { Name, RunId, Sha256 } from '../names.ts';
import { Usage } from './trial.ts';
import { Verdict } from './verdict.ts';

export const CauseSchema = z.object({ problem: z.string(), remedy: z.string() });

/** How Temporal names an experiment. The machine that is asked finds the files for itself. */
export const ExperimentRef = z.strictObject({ project: Name, experiment: Name, hash: Sha256 });
export type ExperimentRef = z.infer<typeof ExperimentRef>;

export const RunRequest = ExperimentRef.extend({
  runId: RunId,
  machine: Name,
  rehearsal: z.boolean(),
  shared: z.literal(true).optional(),
});
export type RunRequest = z.infer<typeof RunRequest>;

/** A Temporal server as a command reaches it. The embedded one has no fixed address. */
export const ServerName = z.object({ address: z.string().nullable(), namespace: z.string() });
export type ServerName = z.infer<typeof ServerName>;

/** An earlier release must not go on with a run whose terms it does not know. */
export const RECORD_FORMAT = 2;

/** `run.json`: what was first asked for. The control file has what was asked since. */
export const RunRecord = z.object({
  format: z.literal([1, RECORD_FORMAT]),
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
  /** Paid trials at a time, where `--jobs` overrides the user's settings. */
  jobs: z.number().int().positive().optional(),
  /** Set by `--spare`: only allowance that would expire is spent. */
  spare: z.boolean().optional(),
  /** Set by `--shared`, with how long this member may be silent before it loses its pairs. */
  shared: z.object({ wait_ms: z.number().min(1) }).optional(),
  /** The server of its shared study. On any other it would pay for the same pairs again. */
  server: ServerName.optional(),
  /** Set by `--max-cost`: this member's own cap, below the experiment's. */
  max_cost_usd: z.number().positive().optional(),
  /** Set by `--fresh`: no kept trial is used. */
  fresh: z.boolean().optional(),
  /** Set by `--client`: the version of the kept copy to run on. */
  client: z.string().optional(),
  /** Set by `--metered`: the stored API key pays. It grants nothing, so each command that resumes the run says it again. */
  metered: z.literal(true).optional(),
  /** A hash of the parts of the set-up that the user was shown. The plan must have the same. */
  parts_shown: z.string().optional(),
});
export type RunRecord = z.infer<typeof RunRecord>;

export const RunSummary = Verdict.extend({
  run_id: z.string(),
  machine: z.string(),
  experiment: z.string(),
  rehearsal: z.boolean(),
  client_version: z.string(),
  cost_estimate_usd: z.number(),
  warnings: z.array(z.string()).default([]),
  /** The share of the user's weekly allowance that it used, from 0 to 1, where that is known. */
  weekly_share: z.number().optional(),
  /** Set when that cost is real money. */
  metered: z.literal(true).optional(),
});
export type RunSummary = z.infer<typeof RunSummary>;

/** Why a run ends before its rule does. It can be resumed after any but `cost_cap`. */
export const Halt = z.enum(['voids', 'cost_cap', 'changed_evidence']);
export type Halt = z.infer<typeof Halt>;

export const Progress = z.object({ text: z.string().max(400), pairsLeft: z.number() });
export type Progress = z.infer<typeof Progress>;

export const MAX_VOIDS = 3;

/** A line of `progress.jsonl`. Markers are the protocol's own, and go to stdout. */
export const ProgressEvent = z.object({
  kind: z.enum(['marker', 'note', 'activity', 'progress']),
  text: z.string(),
  detail: z.string().optional(),
  /** When the activity began. */
  since_ms: z.number().optional(),
});
export type ProgressEvent = z.infer<typeof ProgressEvent>;

export function requestOf(record: RunRecord): RunRequest {
  const { run_id, project, experiment, experiment_hash, machine, rehearsal, shared } = record;
  return {
    runId: run_id,
    project,
    experiment,
    hash: experiment_hash,
    machine,
    rehearsal,
    ...(shared && { shared: true }),
  };
}

export const MAX_JOBS = 16;

/** What the scheduler knows of a machine. Each gate that it calls there brings this up to date. */
export const Capacity = z.object({ jobs: z.number().int().min(1).max(MAX_JOBS), spentUsd: z.number() });
export type Capacity = z.infer<typeof Capacity>;

/** How one call of `runArm` ended. A park is thrown instead. */
export const ArmOutcome = z.discriminatedUnion('outcome', [
  Usage.pick({ turns: true, total_tokens: true, cost_estimate_usd: true }).extend({
    outcome: z.literal('ended'),
  }),
  z.object({ outcome: z.enum(['void', 'waiting']), reason: z.string(), untilMs: z.number() }),
  z.object({ outcome: z.literal('halted'), halt: Halt }),
]);
export type ArmOutcome = z.infer<typeof ArmOutcome>;

export const runCommand = ({ experiment, metered }: Pick<RunRecord, 'experiment' | 'metered'>) =>
  `calibrate run ${experiment}${metered ? ' --metered' : ''}`;

export function runTitle({
  rehearsal,
  experiment,
  machine,
}: Pick<RunRequest, 'rehearsal' | 'experiment' | 'machine'>): string {
  return `${rehearsal ? 'REHEARSAL of ' : ''}${experiment} on ${machine}`;
}
