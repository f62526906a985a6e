import { ExplainedError } from '../../../core/errors.ts';
import { MAX_VOIDS, type ArmOutcome } from '../../../core/run/run.ts';
import { TrialSpec } from '../../../core/run/trial.ts';
import { agent } from '../../claude/agent.ts';
import type { Lock } from '../../system/lock.ts';
import { makeAttempt, settleOrphan } from '../attempt.ts';
import { RunContext } from '../context.ts';
import { hasChangedEvidence } from '../hashes.ts';
import { borrowTrial } from '../kept.ts';
import { overtakenBy } from '../list.ts';
import { Run } from '../run.ts';
import { jobsOf, takePlace } from '../spending.ts';
import { findTrial } from '../steps.ts';
import { recordScheduledAttempt } from '../store.ts';
import { begunTrials, counts, readAttempts, readTrialResult, type Attempt } from '../trial-files.ts';
import { weeklyCapWait } from '../weekly-cap.ts';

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
  const { run, plan, spending, signal } = context;
  const trial = findTrial(run, plan, trialNumber);
  await context.once('orphans', async () => {
    // What a dead worker's trials cost has to count before anything more is spent.
    for (const begun of begunTrials(run)) await settleOrphan(context, begun);
  });
  await settleOrphan(context, trial);
  const last = readAttempts(run, trial.label).at(-1);
  if (last && counts(last) && !run.isKept(trial.label)) return outcomeOf(context, trial, last);
  if (voidsSinceAsked(run, trial) >= MAX_VOIDS) return { outcome: 'halted', halt: 'voids' };
  if (hasChangedEvidence(run)) return { outcome: 'halted', halt: 'changed_evidence' };
  const kept = readTrialResult(run, trial.label) ?? borrowTrial(context, trial);
  if (kept) return { outcome: 'counted', turns: kept.turns, totalTokens: kept.total_tokens, costUsd: 0 };

  spending.queue(trial.number);
  let place: Lock | undefined;
  try {
    await context.prove(trial.task);
    const sharingJobs = context.rule.sharesBudget ? jobsOf(run) : 1;
    const budgetUsd = await spending.hold(trial.number, plan.limits, signal, sharingJobs);
    if (budgetUsd === null) return { outcome: 'halted', halt: 'cost_cap' };
    if (!plan.rehearsal) {
      place = await takePlace(
        jobsOf(run),
        () => run.announce("waiting for another run's trial to end"),
        signal,
      );
      const wait = guardSpending(context);
      if (wait) return announce(run, { outcome: 'waiting', ...wait });
    }
    await stillWanted();
    if (spending.isClosed)
      return {
        outcome: 'waiting',
        reason: 'The run is winding down.',
        untilMs: Date.now() + SHORTEST_WAIT_MS,
      };
    if (place && run.record().origin === 'schedule') {
      const wait = weeklyCapWait(1);
      if (wait) return announce(run, { outcome: 'waiting', ...wait });
      recordScheduledAttempt(run);
    }
    if (run.status().state !== 'running') run.send({ type: 'work' });
    const attempt = await makeAttempt(context, trial, budgetUsd);
    signal?.throwIfAborted();
    return announce(run, outcomeOf(context, trial, attempt));
  } finally {
    spending.release(trial.number);
    place?.release();
  }
}

/** Throws if a call could cost money unasked or spoil the evidence, and gives any wait that comes first. */
function guardSpending({ run, plan, spending }: RunContext): { reason: string; untilMs: number } | undefined {
  const rival = overtakenBy(run);
  if (rival) {
    throw new ExplainedError({
      problem: `Run ${rival} began on the same question after this one was registered. This one has spent nothing.`,
      remedy: 'Wait for that run, or repeat the command to register again with it counted.',
    });
  }
  const { credits_enabled: creditsEnabled, reserve_percent } = run.record();
  const reserve = agent.guardSpending({
    metered: plan.metered,
    creditsEnabled,
    reservePercent: reserve_percent ?? plan.limits.reserve_percent,
  });
  const untilMs = spending.limitResetsAtMs();
  if (untilMs > Date.now() && reserve_percent !== 100)
    return { reason: 'The plan limit is reached.', untilMs };
  return reserve;
}

function outcomeOf({ run, plan, spending }: RunContext, trial: TrialSpec, attempt: Attempt): ArmOutcome {
  const { outcome, reason, usage } = attempt;
  if (outcome === 'parked') throw new ExplainedError(...attempt.causes);
  if (outcome === 'waiting') {
    const untilMs = attempt.resets_at_ms ?? Date.now() + UNKNOWN_RESET_MS;
    return { outcome, reason, untilMs: Math.max(untilMs, Date.now() + SHORTEST_WAIT_MS) };
  }
  if (outcome === 'void' && !spending.overage.signal.aborted)
    return { outcome, reason, untilMs: Date.now() + (VOID_BACKOFF_MS[voidsSinceAsked(run, trial) - 1] ?? 0) };
  // A trial that saw credits turned on is kept, and the run then parks.
  if (!plan.rehearsal)
    agent.guardSpending({
      metered: plan.metered,
      creditsEnabled: run.record().credits_enabled,
      reservePercent: 100,
    });
  if (outcome === 'void') return { outcome, reason, untilMs: Date.now() };
  return {
    outcome: 'counted',
    turns: usage.turns,
    totalTokens: usage.total_tokens,
    costUsd: usage.cost_estimate_usd,
  };
}

function voidsSinceAsked(run: Run, { label }: TrialSpec): number {
  const { asked_at } = run.record();
  return readAttempts(run, label).filter(
    ({ outcome, started_at }) => outcome === 'void' && started_at >= asked_at,
  ).length;
}

function announce(run: Run, result: ArmOutcome): ArmOutcome {
  if (result.outcome === 'void')
    run.tell({ kind: 'note', text: `void: ${result.reason} The attempt counts for neither arm.` });
  if (result.outcome === 'waiting') {
    if (run.status().state !== 'waiting') run.send({ type: 'wait' });
    run.announce(
      `waiting until ${new Date(result.untilMs).toLocaleString()}: ${result.reason} Ctrl-C loses nothing.`,
    );
  }
  return result;
}
