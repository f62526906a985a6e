import type { Cause } from '../../../core/errors.ts';
import { sameModel } from '../../../core/experiment/model-names.ts';
import {
  ABOUT_THE_ACCOUNT,
  COST_CAP,
  Cutoff,
  CUTOFFS,
  park,
  TURN_CAP,
  versionChanged,
  type Ending,
} from '../../../core/run/ending.ts';
import { SIGN_IN, STORE_KEY } from '../account/routes.ts';
import type { ResultEvent } from './events.ts';
import type { Expectation } from './handshake.ts';
import type { StreamObserver } from './observer.ts';

export interface Session {
  observer: StreamObserver;
  cutoff: Cutoff | null;
  /** What the handshake found wrong, in which case no prompt was sent. */
  refusals: Cause[];
  stderr: string;
  messageCount: number;
}

/** Retrying what was really a failure would flatter that arm, so whatever is not named here is a failure. */
export function classifyEnding(
  session: Session,
  expected: Pick<Expectation, 'model' | 'version' | 'metered'>,
): Ending {
  const { observer, cutoff, refusals } = session;
  if (refusals.length > 0) return { outcome: 'parked', causes: refusals };
  if (observer.usedOverage) {
    return park(
      'The plan limit was reached and usage credits took over. The trial was stopped at once, but paid credit may have been used.',
      'Turn usage credits off under Settings > Usage, then run again with --credits-off.',
    );
  }
  if (observer.sandboxEnabled === false)
    return park('The client started without its sandbox.', 'Run `calibrate doctor`.');
  if (observer.version && observer.version !== expected.version) {
    return { outcome: 'parked', causes: [versionChanged(expected.version, observer.version)] };
  }
  if (observer.missingServer)
    return { outcome: 'void', reason: `The MCP server ${observer.missingServer} did not connect.` };
  const stranger = [...observer.modelsServed].find((model) => !sameModel(model, expected.model));
  if (stranger) return { outcome: 'void', reason: `${stranger} answered instead of ${expected.model}.` };
  if (cutoff) return CUTOFFS[cutoff];

  const result = observer.results.at(-1);
  if (result && (result.is_error || result.subtype !== 'success'))
    return (expected.metered ? keyError(result, observer) : undefined) ?? classifyError(result, observer);
  const diedAfterWaking = observer.mayWake && observer.working;
  if (observer.results.length >= session.messageCount && !diedAfterWaking) return { outcome: 'succeeded' };
  const complaint =
    /^.*(unknown option|invalid (value|argument|setting)|is invalid|sandbox required).*$/im.exec(
      session.stderr,
    );
  if (complaint && observer.modelCalls === 0) return rejectedStart(complaint[0]);
  return { outcome: 'void', reason: 'The client ended without a readable result.' };
}

/** Whether the stream holds the client's last word: every message answered, or an error. */
export function isComplete(observer: StreamObserver, messageCount: number): boolean {
  const answered = observer.results.length >= messageCount && !observer.mayWake;
  return answered || observer.results.at(-1)?.is_error === true;
}

/** A key that is refused or has run dry says nothing about the arm, however far the trial had got. */
function keyError(result: ResultEvent, { apiError }: StreamObserver): Ending | undefined {
  const status = result.api_error_status;
  if (apiError === 'authentication_failed' || status === 401 || status === 403)
    return park('The API key was refused.', STORE_KEY);
  const isDry =
    apiError === 'billing_error' ||
    status === 402 ||
    result.api_error === 'usage_limit_reached' ||
    (status === 400 && /credit balance|(usage|spend\w*) limit/i.test(result.result ?? ''));
  return isDry
    ? park(
        "The API key's account has no credit left, or has reached its spending limit.",
        'Add credit or raise the limit in the Claude Console, then run again with --metered.',
      )
    : undefined;
}

function classifyError(result: ResultEvent, { apiError, rateLimit, modelCalls }: StreamObserver): Ending {
  const status = result.api_error_status;
  const failed = (reason: string): Ending => ({ outcome: 'failed', reason });

  if (result.startup_failure_reason)
    return rejectedStart(result.errors?.[0] ?? result.startup_failure_reason);
  if (result.subtype === 'error_max_turns') return TURN_CAP;
  if (result.subtype === 'error_max_budget_usd') return COST_CAP;
  if (result.stop_reason === 'refusal') return failed('The model refused.');
  if (result.terminal_reason?.startsWith('aborted'))
    return { outcome: 'void', reason: 'The client was interrupted.' };
  const words = (result.result ?? result.errors?.[0] ?? result.subtype).replace(/\s+/g, ' ').slice(0, 400);
  const wantsCredits =
    /requires? usage credits/i.test(words) ||
    (rateLimit?.status === 'rejected' &&
      (rateLimit.rateLimitType === 'overage' || (rateLimit.overageStatus && !rateLimit.resetsAt)));
  if (status === 429 && wantsCredits) {
    return park(
      `Your plan does not cover this request, which would take usage credits: "${words}".`,
      'Name a model that your plan includes, then run `calibrate cancel` and run again. Settings > Usage shows which.',
    );
  }
  if (result.api_error === 'usage_limit_reached' || (status === 429 && rateLimit?.status === 'rejected')) {
    return {
      outcome: 'waiting',
      reason: 'The plan limit is reached.',
      resetsAtMs: rateLimit?.resetsAt ? rateLimit.resetsAt * 1000 : null,
    };
  }
  if (apiError === 'authentication_failed' || status === 401 || status === 403)
    return park('The login is lost or was refused.', SIGN_IN);
  if (apiError === 'billing_error' || status === 402) {
    return park(
      'The API asked for payment, so this is not the subscription route.',
      'Check Settings > Usage, and run `calibrate doctor`.',
    );
  }
  if (apiError === 'model_not_found' || status === 404) {
    return park(
      'The API does not know the model, or this account cannot use it.',
      'Correct `model` in the experiment, then run `calibrate cancel`.',
    );
  }
  if (status !== undefined && (status === 408 || status === 429 || status >= 500))
    return { outcome: 'void', reason: `The API answered HTTP ${status}.` };
  if (status === undefined && isLostConnection(result, apiError))
    return { outcome: 'void', reason: 'The connection to the API was lost.' };
  if (status !== undefined && ABOUT_THE_ACCOUNT.test(words)) {
    return park(
      `The API refused your account, which is no finding about the arm: "${words}".`,
      'Do what it asks, on claude.ai or in `claude`, and run again.',
    );
  }
  // No model has had a say, so this is no finding about the arm.
  if (modelCalls === 0) {
    return park(
      `The request was refused before the model replied: "${words}".`,
      "Check the arm's model, effort and settings, and that `claude` works with them by itself.",
    );
  }
  return failed(
    `The client ended in an error (${result.terminal_reason ?? result.subtype}${status ? `, HTTP ${status}` : ''}).`,
  );
}

function isLostConnection(result: ResultEvent, apiError: string | undefined): boolean {
  if (result.terminal_reason !== 'api_error' || result.stop_reason === 'max_tokens') return false;
  return apiError !== 'invalid_request' && apiError !== 'max_output_tokens';
}

function rejectedStart(complaint: string): Ending {
  return park(
    `The client rejected its flags or its sandbox: ${complaint.trim().slice(0, 300)}`,
    'Run `calibrate doctor`; a newer client may need a newer effort-calibrator.',
  );
}
