import { reserveWait } from '../../../core/claude/allowance.ts';
import { ExplainedError } from '../../../core/errors.ts';
import { MAX_VOIDS, type ArmOutcome } from '../../../core/run/run.ts';
import type { TrialSpec } from '../../../core/run/trial.ts';
import { openRoutes } from '../../claude/login.ts';
import { creditsCauses, readAllowance } from '../../claude/subscription.ts';
import { tryLock, waitForLock, type Lock } from '../../system/lock.ts';
import { dataPath } from '../../system/paths.ts';
import { makeAttempt, settleOrphan } from '../attempt.ts';
import type { RunContext } from '../context.ts';
import { changedEvidence } from '../hashes.ts';
import { overtakenBy } from '../list.ts';
import { findTrial, type StoredStep } from '../steps.ts';
import { counts, readAttempts, spendingAfter, type Attempt } from '../trial-files.ts';
import { enterScheduledTrial, weeklyCapWait } from '../weekly-cap.ts';

const VOID_BACKOFF_MS = [2000, 8000];
const UNKNOWN_RESET_MS = 15 * 60_000;
const SHORTEST_WAIT_MS = 2000;

/**
 * Makes at most one attempt at a trial, after every check that guards spending. It looks on disk first, so
 * it is safe to call again. `stillWanted` is asked last thing before a client starts.
 */
export async function runArm(
  context: RunContext,
  trialNumber: number,
  stillWanted: () => Promise<void>,
): Promise<ArmOutcome> {
  const { run, plan } = context;
  const { step, trial } = findTrial(run, trialNumber);
  await settleOrphan(context, trial);
  const last = readAttempts(run, trial.label).at(-1);
  if (last && counts(last)) return outcomeOf(context, trial, last);

  const lock = plan.rehearsal ? undefined : await takeTurn(context);
  try {
    const obstacle = obstacleTo(context, step, trial);
    if (obstacle) return announce(context, obstacle);
    const remainingUsd = plan.limits.max_cost_usd - spendingAfter(context, step).total_usd;
    await stillWanted();
    if (lock && run.record().origin === 'schedule') enterScheduledTrial();
    const attempt = await makeAttempt(context, trial, Math.min(plan.limits.max_trial_cost_usd, remainingUsd));
    context.signal?.throwIfAborted();
    return announce(context, outcomeOf(context, trial, attempt));
  } finally {
    lock?.release();
  }
}

/** One paid trial at a time for each user. */
function takeTurn({ run, signal }: RunContext): Lock | Promise<Lock> {
  const path = dataPath('locks', 'paid-trial.lock');
  const lock = tryLock(path);
  if (!lock) run.announce("waiting for another run's trial to end");
  return lock ?? waitForLock(path, signal ? { signal } : {});
}

function obstacleTo(context: RunContext, step: StoredStep, trial: TrialSpec): ArmOutcome | undefined {
  const { run, plan } = context;
  if (changedEvidence(run).length > 0) return { outcome: 'halted', halt: 'changed_evidence' };
  if (voidsSinceAsked(context, trial) >= MAX_VOIDS) return { outcome: 'halted', halt: 'voids' };
  const { total_usd, dearest_usd } = spendingAfter(context, step);
  const { max_cost_usd } = plan.limits;
  if (total_usd + dearest_usd > max_cost_usd || total_usd >= max_cost_usd)
    return { outcome: 'halted', halt: 'cost_cap' };
  if (plan.rehearsal) return undefined;
  const rival = overtakenBy(run);
  if (rival) {
    throw new ExplainedError({
      problem: `Run ${rival} began on the same question after this one was registered. This one has spent nothing.`,
      remedy: 'Wait for that run, or repeat the command to register again with it counted.',
    });
  }

  const { credits_enabled, reserve_percent, origin } = run.record();
  const causes = [...openRoutes(), ...creditsCauses(credits_enabled)];
  if (causes.length > 0) throw new ExplainedError(...causes);
  const resetsAtMs = readAttempts(run, trial.label).at(-1)?.resets_at_ms ?? 0;
  const limit =
    resetsAtMs > Date.now() && reserve_percent !== 100
      ? { reason: 'The plan limit is reached.', untilMs: resetsAtMs }
      : undefined;
  const wait =
    limit ??
    reserveWait(readAllowance(), reserve_percent ?? plan.limits.reserve_percent, Date.now()) ??
    (origin === 'schedule' ? weeklyCapWait(1) : undefined);
  return wait && { outcome: 'waiting', ...wait };
}

function outcomeOf(context: RunContext, trial: TrialSpec, attempt: Attempt): ArmOutcome {
  const { outcome, reason, usage } = attempt;
  if (outcome === 'parked') throw new ExplainedError(...attempt.causes);
  if (outcome === 'waiting') {
    const untilMs = attempt.resets_at_ms ?? Date.now() + UNKNOWN_RESET_MS;
    return { outcome, reason, untilMs: Math.max(untilMs, Date.now() + SHORTEST_WAIT_MS) };
  }
  if (outcome === 'void')
    return {
      outcome,
      reason,
      untilMs: Date.now() + (VOID_BACKOFF_MS[voidsSinceAsked(context, trial) - 1] ?? 0),
    };
  const causes = context.plan.rehearsal ? [] : creditsCauses(context.run.record().credits_enabled);
  if (causes.length > 0) throw new ExplainedError(...causes);
  return {
    outcome: 'counted',
    turns: usage.turns,
    totalTokens: usage.total_tokens,
    costUsd: usage.cost_estimate_usd,
  };
}

function voidsSinceAsked({ run }: RunContext, { label }: TrialSpec): number {
  const { asked_at } = run.record();
  return readAttempts(run, label).filter(
    ({ outcome, started_at }) => outcome === 'void' && started_at >= asked_at,
  ).length;
}

function announce({ run }: RunContext, result: ArmOutcome): ArmOutcome {
  if (result.outcome === 'void')
    run.tell({ kind: 'note', text: `void: ${result.reason} The attempt counts for neither arm.` });
  if (result.outcome === 'waiting')
    run.announce(
      `waiting until ${new Date(result.untilMs).toLocaleString()}: ${result.reason} Ctrl-C loses nothing.`,
    );
  return result;
}
