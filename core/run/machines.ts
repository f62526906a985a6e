import * as z from 'zod';
import { Name, Sha256 } from '../names.ts';
import { CauseSchema, ExperimentRef, RunRecord, RunSummary, ServerName } from './run.ts';

/** `worker.json`: what the running worker can see, for the commands on its own machine. */
export const WorkerFile = z.object({
  format: z.literal(1),
  pid: z.number(),
  release: z.string().optional(),
  machine: Name,
  started_at: z.iso.datetime(),
  address: z.string().nullable(),
  server: ServerName.optional(),
  ui_url: z.string().nullable(),
  connected: z.boolean(),
  client_version: z.string().nullable(),
  signed_in: z.boolean(),
  causes: z.array(CauseSchema),
  projects: z.object({ visible: z.array(z.string()), hidden: z.array(z.string()) }),
});
export type WorkerFile = z.infer<typeof WorkerFile>;

/** Where one experiment stands on one machine. */
export const Standing = z.object({
  project: z.string(),
  experiment: z.string(),
  verdict: z
    .object({
      run_id: z.string(),
      decision: z.string(),
      client_version: z.string(),
      at: z.string(),
      /** Why it no longer describes this machine. Empty while it is current. */
      stale: z.array(z.string()),
      /** The commands that undo an applied setting which this verdict no longer supports. */
      undo: z.array(z.string()).default([]),
      /** Whether a study's approval stands, and when `apply` wrote it. */
      can_apply: z.boolean().default(false),
      applied_at: z.string().nullable().default(null),
    })
    .nullable(),
  /** The last ten results, oldest first. */
  recent: z.array(z.string()),
  /** Of a shared study, the unfinished one or else the last: who ran what, and what each paid. */
  members: z.array(z.string()).default([]),
  unfinished: z.object({ run_id: z.string(), state: z.string(), detail: z.string() }).nullable(),
});
export type Standing = z.infer<typeof Standing>;

export const MachineReport = z.object({
  machine: Name,
  /** Tells two machines of one name apart. */
  instance: z.string(),
  at: z.iso.datetime(),
  client_version: z.string().nullable(),
  experiments: z.array(Standing),
});
export type MachineReport = z.infer<typeof MachineReport>;

/** Goes beside a request, which stays readable. `mac` covers the request and the other keys here. */
export const Signature = z.strictObject({
  machines: z.array(Name).max(50),
  nonce: z.uuid(),
  issued_ms: z.number(),
  /** Null for a watch, which stands until it is stopped. */
  expires_ms: z.number().nullable(),
  mac: Sha256,
});
export type Signature = z.infer<typeof Signature>;

/** The machine that is asked refuses a request without one, and says why. */
export const SIGNED = { signature: Signature.optional() };

/** A watch, as each of its ticks names it. */
export const WatchRequest = ExperimentRef.extend(SIGNED);
export type WatchRequest = z.infer<typeof WatchRequest>;

export const StopWatchRequest = ExperimentRef.omit({ hash: true }).extend(SIGNED);
export type StopWatchRequest = z.infer<typeof StopWatchRequest>;

/** What else a request may ask. Neither lets a machine spend more. */
export const HOW_TO_RUN = RunRecord.pick({ spare: true, shared: true }).shape;

/** A request that a machine start an experiment which it already has. */
export const StartRequest = ExperimentRef.extend({
  rehearsal: z.boolean(),
  origin: z.enum(['remote', 'schedule']),
  ...HOW_TO_RUN,
  ...SIGNED,
});
export type StartRequest = z.infer<typeof StartRequest>;

export const MachineAnswer = z.discriminatedUnion('state', [
  z.object({ state: z.literal('finished'), summary: RunSummary }),
  z.object({ state: z.enum(['parked', 'unverified']), reasons: z.array(z.string()) }),
]);
export type MachineAnswer = z.infer<typeof MachineAnswer>;

export const presenceWorkflowId = (machine: string) => `${machine}:worker`;
export const watchScheduleId = (machine: string, { project, experiment }: Omit<ExperimentRef, 'hash'>) =>
  `watch:${machine}:${project}:${experiment}`;
