import * as z from 'zod';
import { EXIT } from '../errors.ts';
import { CauseSchema, RunRecord, RunSummary } from './run.ts';

export const STATES = [
  'preparing',
  'running',
  'waiting',
  'paused',
  'parked',
  'stopped',
  'cancelled',
  'finished',
] as const;
export type RunState = (typeof STATES)[number];

/**
 * Who is to work on a run. A worker's `asker` is the workflow that starts it, and may yet withdraw the request.
 * `place` stands for the machine and the folder, so that no worker takes up a copy of the run.
 */
const Owner = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('command') }),
  z.object({ kind: z.literal('worker'), asker: z.string().nullable(), place: z.string().optional() }),
]);
export type Owner = z.infer<typeof Owner>;

/** What the user may ask anew of a run that exists. */
export const Asked = RunRecord.pick({
  origin: true,
  credits_enabled: true,
  reserve_percent: true,
  jobs: true,
  spare: true,
  shared: true,
  server: true,
  max_cost_usd: true,
}).partial();
export type Asked = z.infer<typeof Asked>;

export const RunEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('ask'), asked: Asked }),
  // Only the holder of the run's lock sends these two.
  z.object({ type: z.enum(['assign', 'start']), owner: Owner }),
  z.object({ type: z.enum(['work', 'wait', 'leave', 'pause', 'cancel']) }),
  z.object({ type: z.literal('waive'), until_ms: z.number() }),
  z.object({ type: z.literal('park'), causes: z.array(CauseSchema) }),
  z.object({ type: z.enum(['stop', 'finish']), summary: RunSummary.nullable() }),
]);
export type RunEvent = z.infer<typeof RunEvent>;

export interface RunStatus {
  state: RunState;
  /** When the state last changed. */
  at: string;
  owner: Owner | null;
  asked: Asked & { asked_at?: string };
  /** When the window or limit resets for which the user raised the reserve. */
  waiverEndsMs?: number | undefined;
  /** Whether it was ever let go on with usage credits turned on. */
  allowedCredits?: boolean | undefined;
  /** A run that its user paused is resumed by nobody else. */
  pausedByUser: boolean;
  causes: z.infer<typeof CauseSchema>[];
  summary: RunSummary | null;
}

export function newStatus(at: string): RunStatus {
  return { state: 'paused', at, owner: null, asked: {}, pausedByUser: false, causes: [], summary: null };
}

/** The states in which a process is at work on the run. */
export const isLive = (state: RunState) =>
  state === 'preparing' || state === 'running' || state === 'waiting';
export const isOver = (state: RunState) => state === 'finished' || state === 'cancelled';

/** A run's whole life. docs/architecture.md draws it. */
export function transition(status: RunStatus, event: RunEvent, at: string): RunStatus {
  const to = (state: RunState, changes: Partial<RunStatus> = {}): RunStatus => ({
    ...status,
    ...(state !== status.state && { state, at, causes: [], summary: null }),
    ...changes,
  });
  const { state } = status;

  if (event.type === 'leave') return to(isLive(state) ? 'paused' : state, { owner: null });
  // A verdict that crossed with a cancellation was paid for, and stands.
  if (event.type === 'finish' && state !== 'finished') return to('finished', { summary: event.summary });
  if (isOver(state)) return status;

  switch (event.type) {
    case 'ask':
      return {
        ...status,
        asked: { ...status.asked, ...event.asked, asked_at: at },
        ...(event.asked.reserve_percent !== undefined && { waiverEndsMs: undefined }),
        ...(event.asked.credits_enabled && { allowedCredits: true }),
      };
    case 'waive':
      return { ...status, waiverEndsMs: event.until_ms };
    case 'assign':
      return to('paused', { owner: event.owner, pausedByUser: false });
    case 'start':
      return to('preparing', { owner: event.owner, pausedByUser: false });
    case 'work':
      return isLive(state) ? to('running') : status;
    case 'wait':
      return isLive(state) ? to('waiting') : status;
    case 'pause':
      return to(isLive(state) ? 'paused' : state, { pausedByUser: true });
    case 'park':
      return to('parked', { causes: event.causes });
    case 'stop':
      return to('stopped', { summary: event.summary });
    case 'cancel':
      return to('cancelled', { summary: status.summary });
    case 'finish':
      return status;
  }
}

/** Commands print one word for all the live states. */
export const shownState = (state: RunState) => (isLive(state) ? 'running' : state);

export function exitCodeOf({ state, summary }: Pick<RunStatus, 'state' | 'summary'>): number {
  if (state === 'parked' || state === 'cancelled') return EXIT.failed;
  if (summary) return summary.valid ? EXIT.ok : EXIT.noValidEvidence;
  return EXIT.interrupted;
}
