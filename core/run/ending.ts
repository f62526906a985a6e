import * as z from 'zod';
import type { Cause } from '../errors.ts';
import { TrialResult } from './trial.ts';

/** Why the harness ended a session before the client did. */
export const Cutoff = z.enum([
  'turns',
  'time',
  'outage',
  'idle',
  'output',
  'cost',
  'budget',
  'disk',
  'sleep',
  'interrupted',
  'crash',
]);
export type Cutoff = z.infer<typeof Cutoff>;

/** How an attempt ended. Only the first two count for its arm. */
export type Ending =
  | { outcome: 'succeeded' }
  | { outcome: 'failed'; reason: string; limit?: TrialResult['limit_reached'] }
  | { outcome: 'void'; reason: string }
  | { outcome: 'waiting'; reason: string; resetsAtMs: number | null }
  | { outcome: 'parked'; causes: Cause[] };

export const COST_CAP: Ending = { outcome: 'failed', reason: 'It reached the cost cap.', limit: 'cost' };

export const TURN_CAP: Ending = { outcome: 'failed', reason: 'It reached the turn cap.', limit: 'turns' };

export const CUTOFFS: Record<Cutoff, Ending> = {
  time: { outcome: 'failed', reason: 'It was still working at the time limit.', limit: 'time' },
  output: { outcome: 'failed', reason: 'Its output passed the cap.', limit: 'output' },
  turns: TURN_CAP,
  cost: COST_CAP,
  budget: { outcome: 'void', reason: "What was left of the run's own cap ran out." },
  disk: { outcome: 'void', reason: 'The disk that holds the temporary folder was full.' },
  outage: { outcome: 'void', reason: 'The API was not answering when the time limit came.' },
  idle: { outcome: 'void', reason: 'The connection went silent.' },
  sleep: { outcome: 'void', reason: 'The machine slept.' },
  interrupted: { outcome: 'void', reason: 'The run was interrupted.' },
  crash: { outcome: 'void', reason: 'The worker crashed.' },
};

export const park = (problem: string, remedy: string): Ending => ({
  outcome: 'parked',
  causes: [{ problem, remedy }],
});

export function versionChanged(registered: string, found: string): Cause {
  return {
    problem: `This run began on client ${registered}, which is now ${found}, and versions are never mixed in one verdict.`,
    remedy: `Put ${registered} back and run again, or start afresh after \`calibrate cancel\`.`,
  };
}

/** In an error of the API, words that blame the account and not the request. */
export const ABOUT_THE_ACCOUNT =
  /\b(extra usage|usage (credits?|limit)|credit balance|billing|payment|subscription|quota|terms|privacy policy|account|organi[sz]ation)\b/i;
