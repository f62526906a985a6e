import { ExplainedError } from '../../../core/errors.ts';
import { heldForTrialUsd } from '../../../core/experiment/limits.ts';
import { armsOf } from '../../../core/experiment/plan.ts';
import { spareWait, type Wait } from '../../../core/run/allowance.ts';
import { MAX_VOIDS, type ArmOutcome } from '../../../core/run/run.ts';
import type { TrialSpec } from '../../../core/run/trial.ts';
import { isCodeReplaced } from '../../system/installation.ts';
import { makeAttempt, settleOrphan, settleOrphans } from '../attempt.ts';
import type { RunContext } from '../context.ts';
import { hasChangedEvidence } from '../hashes.ts';
import { reuseKeptTrial } from '../kept.ts';
import { rivalStudy } from '../list.ts';
import { weeklyShareOfTrial } from '../outlook.ts';
import type { Run } from '../run.ts';
import { acquireJobSlot, allowanceWait, capOf, jobsOf, trialsUnderWay, weeklyCapWait } from '../spending.ts';
import { recordScheduledAttempt } from '../store.ts';
import { counts, readAttempts, readTrialResult, type Attempt } from '../trial-files.ts';

const VOID_BACKOFF_MS = [2000, 8000];
const UNKNOWN_RESET_MS = 15 * 60_000;
const SHORTEST_WAIT_MS = 2000;

/**
 * Makes at most one attempt at a trial, after every check that guards spending. It looks on disk first, so
 * it is safe to call again. `stillWanted` is asked last thing before a client starts.
 */
export async function runArm(
  context: RunContext,
  { pair, arm }: Pick<TrialSpec, 'pair' | 'arm'>,
  stillWanted: () => Promise<void>,
): Promise<ArmOutcome> {
  const { run, plan, signal } = context;
  await settleOrphans(context);
  if (hasChangedEvidence(run)) return { outcome: 'halted', halt: 'changed_evidence' };
  const trial = context.trial(pair, arm);
  await settleOrphan(context, trial);
  const last = readAttempts(run, trial.label).at(-1);
  if (last && counts(last) && !run.isKept(trial.label)) return outcomeOf(context, trial, last);
  if (voidsSinceAsked(run, trial) >= MAX_VOIDS) return { outcome: 'halted', halt: 'voids' };
  const kept = readTrialResult(run, trial.label) ?? (await reuseKeptTrial(context, trial));
  if (kept)
    return { outcome: 'ended', turns: kept.turns, total_tokens: kept.total_tokens, cost_estimate_usd: 0 };

  // The scheduler runs trials side by side only while each has its whole cap. One that runs alone gets what is left.
  const { spentUsd, dearestUsd } = context.spending.total(plan.limits);
  const leftUsd = capOf(run, plan) - spentUsd;
  const budgetUsd = leftUsd < heldForTrialUsd(plan) ? leftUsd : undefined;
  if (budgetUsd !== undefined && (budgetUsd <= 0 || budgetUsd < dearestUsd || last?.reached_run_cap))
    return { outcome: 'halted', halt: 'cost_cap' };
  // A pair that a member breaks off goes to another as a restart, and a study allows few of those.
  const beginsPair = () =>
    !context.trials().some((each) => each.pair === pair && readAttempts(run, each.label).length > 0);
  if (run.record().max_cost_usd && leftUsd < armsOf(plan).length * dearestUsd && beginsPair())
    return { outcome: 'halted', halt: 'cost_cap' };

  await context.prove(trial.task);
  const slot = plan.rehearsal ? undefined : await acquireJobSlot(jobsOf(run), signal);
  try {
    const wait = plan.rehearsal
      ? undefined
      : slot
        ? await guardSpending(context, arm)
        : soon("Another run's trials take all jobs.");
    if (wait) return announce(run, { outcome: 'waiting', ...wait });
    await stillWanted();
    if (context.isParking || isCodeReplaced())
      return { outcome: 'waiting', ...soon('The run is winding down.') };
    if (slot && run.record().origin === 'schedule') {
      const capped = weeklyCapWait(1);
      if (capped) return announce(run, { outcome: 'waiting', ...capped });
      recordScheduledAttempt(run);
    }
    if (run.status().state !== 'running') run.send({ type: 'work' });
    const attempt = await makeAttempt(context, trial, budgetUsd);
    signal?.throwIfAborted();
    return announce(run, outcomeOf(context, trial, attempt));
  } finally {
    slot?.release();
  }
}

const soon = (reason: string): Wait => ({ reason, untilMs: Date.now() + SHORTEST_WAIT_MS });

/** Throws if a call could cost money unasked or spoil the evidence, and gives any wait that comes first. */
async function guardSpending(context: RunContext, arm: string): Promise<Wait | undefined> {
  const { run, plan, spending } = context;
  const rival = rivalStudy(run);
  if (rival) {
    throw new ExplainedError({
      problem: `Run ${rival} began on the same question after this one was registered. This one has spent nothing.`,
      remedy: 'Wait for that run, or repeat the command to register again with it counted.',
    });
  }
  const agent = context.agent(arm);
  if (!plan.metered) await agent.askUsage(context.client(arm), Date.parse(run.record().asked_at));
  requireRoute(context, arm);
  if (plan.metered) return undefined;
  const windows = agent.windows(context.modelOf(arm));
  const { spare, reserve_percent } = run.record();
  if (!spare) return allowanceWait(run, plan, spending, windows);
  // This trial holds a slot itself.
  const underWay = (trialsUnderWay() - 1) * (await weeklyShareOfTrial(context));
  const reservePercent = Math.min(reserve_percent ?? 100, plan.limits.reserve_percent);
  const facts = {
    windows,
    readAtMs: agent.usageReadAtMs(),
    lastSessionMs: agent.lastSessionMs(),
    underWay,
    reservePercent,
  };
  return allowanceWait(run, plan, spending, []) ?? spareWait(facts, Date.now());
}

function requireRoute(context: RunContext, arm: string): void {
  const { run, plan } = context;
  if (!plan.rehearsal)
    context.agent(arm).requireRoute({ metered: plan.metered, creditsEnabled: run.record().credits_enabled });
}

function outcomeOf(context: RunContext, trial: TrialSpec, attempt: Attempt): ArmOutcome {
  const { outcome, reason, usage } = attempt;
  if (outcome === 'parked') throw new ExplainedError(...attempt.causes);
  if (outcome === 'waiting') {
    const untilMs = attempt.resets_at_ms ?? Date.now() + UNKNOWN_RESET_MS;
    return { outcome, reason, untilMs: Math.max(untilMs, Date.now() + SHORTEST_WAIT_MS) };
  }
  if (attempt.reached_run_cap) return { outcome: 'halted', halt: 'cost_cap' };
  // A trial that saw credits turned on is kept, and the run then parks.
  requireRoute(context, trial.arm);
  if (outcome === 'void')
    return {
      outcome,
      reason,
      untilMs: Date.now() + (VOID_BACKOFF_MS[voidsSinceAsked(context.run, trial) - 1] ?? 0),
    };
  const { turns, total_tokens, cost_estimate_usd } = usage;
  return { outcome: 'ended', turns, total_tokens, cost_estimate_usd };
}

export function voidsSinceAsked(run: Run, { label }: TrialSpec): number {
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
    const until =
      result.untilMs > Date.now() + SHORTEST_WAIT_MS
        ? ` until ${new Date(result.untilMs).toLocaleString()}`
        : '';
    run.announce(`waiting${until}: ${result.reason} Ctrl-C loses nothing.`);
  }
  return result;
}
