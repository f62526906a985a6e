import * as z from 'zod';
import {
  ABOUT_THE_ACCOUNT,
  Cutoff,
  CUTOFFS,
  park,
  versionChanged,
  type Ending,
} from '../../core/run/ending.ts';
import type { Expected } from '../agent.ts';
import { fullUntilMs } from './allowance.ts';
import { SIGN_IN } from './login.ts';
import { Observer, type Failure } from './observer.ts';

export interface Session {
  observer: Observer;
  cutoff: Cutoff | null;
  /** Why no prompt was sent, or why the plan's limit ended the session. */
  stoppedBy: Ending | undefined;
  messageCount: number;
}

/** Whether every message was answered. */
export const hasSucceeded = ({ turns }: Observer, messageCount: number) =>
  turns[messageCount - 1]?.status === 'completed';

export const planLimit = (resetsAtMs: number | undefined): Ending => ({
  outcome: 'waiting',
  reason: 'The plan limit is reached.',
  resetsAtMs: resetsAtMs ?? null,
});

export const CREDITS_TOOK_OVER = park(
  'The plan limit was reached on an account with purchased credits. The trial was stopped at once, but credits may have been used.',
  'Run again when the limit has reset, with a lower --reserve.',
);

/** Retrying what was really a failure would flatter that arm, so whatever is not named here is a failure. */
export function classifyEnding(
  { observer, cutoff, stoppedBy, messageCount }: Session,
  expected: Pick<Expected, 'model' | 'version'>,
): Ending {
  if (stoppedBy) return stoppedBy;
  const version = observer.thread?.thread.cliVersion ?? expected.version;
  if (version !== expected.version)
    return { outcome: 'parked', causes: [versionChanged(expected.version, version)] };
  if (observer.reroutedTo)
    return { outcome: 'void', reason: `${observer.reroutedTo} answered instead of ${expected.model}.` };
  if (cutoff) return CUTOFFS[cutoff];
  if (hasSucceeded(observer, messageCount)) return { outcome: 'succeeded' };
  const last = observer.turns.at(-1);
  if (last?.error) return classifyFailure(last.error, observer, expected.model);
  return {
    outcome: 'void',
    reason:
      last?.status === 'interrupted'
        ? 'The client was interrupted.'
        : 'The client ended without a readable result.',
  };
}

/** A name, or a name with the HTTP status that it came with. */
const ErrorInfo = z
  .union([
    z.string().transform((kind) => ({ kind, status: undefined })),
    z.record(z.string(), z.object({ httpStatusCode: z.number().nullish() })).transform((info) => {
      const [kind = 'other', detail] = Object.entries(info)[0] ?? [];
      return { kind, status: detail?.httpStatusCode ?? undefined };
    }),
  ])
  .catch({ kind: 'other', status: undefined });

const OUTAGES = ['internalServerError', 'serverOverloaded', 'rateLimitExceeded', 'policyCapacityUnavailable'];
const LOST_CONNECTIONS = [
  'httpConnectionFailed',
  'responseStreamConnectionFailed',
  'responseStreamDisconnected',
  'responseTooManyFailedAttempts',
];

function classifyFailure({ message, codexErrorInfo }: Failure, observer: Observer, model: string): Ending {
  const words = message.replace(/\s+/g, ' ').slice(0, 400);
  const { kind, status = Number(/^unexpected status (\d{3})/.exec(words)?.[1]) || undefined } =
    ErrorInfo.parse(codexErrorInfo);
  if (kind === 'usageLimitExceeded') {
    // A key's spent quota has the same name, and no reset to wait for.
    const resetsAtMs = fullUntilMs([...observer.limits.values()], model);
    if (!/\bquota\b/i.test(words) && (resetsAtMs || /usage limit/i.test(words))) return planLimit(resetsAtMs);
  }
  if ((kind.endsWith('LimitExceeded') && !OUTAGES.includes(kind)) || status === 402)
    return park(
      `The API asked for payment, so this is not your plan's route: "${words}".`,
      'Check your plan on chatgpt.com, and run `calibrate doctor`.',
    );
  if (kind === 'unauthorized' || status === 401 || status === 403)
    return park("Codex's login is lost or was refused.", SIGN_IN);
  if (kind === 'modelNotFound' || status === 404)
    return park(
      'The API does not know the model, or this account cannot use it.',
      'Correct `model` in the experiment, then run `calibrate cancel`.',
    );
  if (kind === 'sandboxError') return park(`Codex's sandbox failed: "${words}".`, 'Run `calibrate doctor`.');
  if (/Policy(Violation)?$/.test(kind)) return { outcome: 'failed', reason: 'The model refused.' };
  if (status !== undefined && (status === 408 || status === 429 || status >= 500))
    return { outcome: 'void', reason: `The API answered HTTP ${status}.` };
  if (OUTAGES.includes(kind)) return { outcome: 'void', reason: 'The API was overloaded, or failed.' };
  if (
    status === undefined &&
    (LOST_CONNECTIONS.includes(kind) ||
      /^(stream disconnected|connection failed|request timed out)/i.test(words))
  )
    return { outcome: 'void', reason: 'The connection to the API was lost.' };
  if (ABOUT_THE_ACCOUNT.test(words))
    return park(
      `The API refused your account, which is no finding about the arm: "${words}".`,
      'Do what it asks, on chatgpt.com or in `codex`, and run again.',
    );
  // No model has had a say, so this is no finding about the arm.
  if (observer.modelCalls === 0)
    return park(
      `The request was refused before the model replied: "${words}".`,
      "Check the arm's model and effort, and that `codex` works with them by itself.",
    );
  return {
    outcome: 'failed',
    reason: `The client ended in an error (${kind}${status ? `, HTTP ${status}` : ''}).`,
  };
}
