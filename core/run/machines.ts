import * as z from 'zod';
import { Name } from '../names.ts';
import { CauseSchema, ExperimentRef, RunSummary } from './run.ts';

/** `worker.json`: what the running worker can see, for the commands on its own machine. */
export const WorkerFile = z.object({
  format: z.literal(1),
  pid: z.number(),
  /** Absent for a worker of the first release, which does not read a run's control file. */
  release: z.string().optional(),
  machine: Name,
  started_at: z.iso.datetime(),
  address: z.string().nullable(),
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
    })
    .nullable(),
  /** The last ten results, oldest first. */
  recent: z.array(z.string()),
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

/** A request that a machine start an experiment which it already has. */
export const StartRequest = ExperimentRef.extend({
  rehearsal: z.boolean(),
  origin: z.enum(['remote', 'schedule']),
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
