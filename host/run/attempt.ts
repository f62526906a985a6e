import { existsSync, mkdirSync, statSync } from 'node:fs';
import type { Ended, Job } from '../../agents/agent.ts';
import { agentOf } from '../../core/experiment/agents.ts';
import { armsOf } from '../../core/experiment/plan.ts';
import { seededRandom } from '../../core/random.ts';
import { scriptedReplies } from '../../core/rules/style/rehearsal.ts';
import { COST_CAP } from '../../core/run/ending.ts';
import { TrialSpec } from '../../core/run/trial.ts';
import { plural } from '../../core/text.ts';
import { makeScratchFolder, removeUntrusted } from '../system/sandbox/folders.ts';
import type { FrozenTask } from '../tasks/task.ts';
import { RunContext } from './context.ts';
import { snapshotOf } from './edits.ts';
import { recordRun } from './store.ts';
import {
  archiveRawFiles,
  counts,
  diffFile,
  rawPrefix,
  readAttempts,
  readStart,
  trialPath,
  writeAttempt,
  writeStart,
  type Attempt,
  type Start,
} from './trial-files.ts';

/** Runs the client once, in a fresh workspace, and records how it ended. */
export async function makeAttempt(
  context: RunContext,
  trial: TrialSpec,
  budgetUsd: number | undefined,
): Promise<Attempt> {
  const { run, plan, spending } = context;
  const { label, arm, pair } = trial;

  const [sandbox, task] = await Promise.all([context.sandbox(), context.task(trial.task)]);
  const scratch = makeScratchFolder(sandbox);
  const workspace = await task.createWorkspace(scratch);
  const signal = AbortSignal.any([spending.overage.signal, ...(context.signal ? [context.signal] : [])]);
  signal.throwIfAborted();

  const start: Start = {
    format: 1,
    attempt: readAttempts(run, label).length + 1,
    trial,
    started_at: new Date().toISOString(),
    scratch,
    workspace_dir: workspace.dir,
    workspace_hash: workspace.hash,
    budget_usd: budgetUsd ?? plan.limits.max_trial_cost_usd,
    cutoff: null,
  };
  const activity = {
    kind: 'activity',
    text: `run ${arm} (pair ${pair}, ${trial.task})`,
    since_ms: Date.now(),
  } as const;
  const ended = await context.agent(arm).launch({
    client: context.client(arm),
    arm: context.arm(arm),
    snapshot: await context.once(`set-up of ${agentOf(context.arm(arm))}`, async () =>
      snapshotOf(run, context.arm(arm)),
    ),
    payment: context.preflight(),
    creditsEnabled: run.record().credits_enabled,
    expected: context.expected(arm),
    sandbox,
    scratch,
    workspace,
    messages: trial.messages ?? [task.prompt],
    limits: plan.limits,
    budgetUsd,
    script: plan.rehearsal ? scriptOf(context, trial, task) : null,
    outputPrefix: rawPrefix(run, label),
    signal,
    onStart() {
      archiveRawFiles(run, label, start.attempt - 1);
      recordRun(run);
      writeStart(run, label, start);
      mkdirSync(run.path('raw'), { recursive: true });
      run.tell(activity);
    },
    onTurn: (turns) => run.tell({ ...activity, detail: `${plural(turns, 'turn')} so far` }),
    onCutoff: (cutoff) => writeStart(run, label, { ...start, cutoff }),
    onOverage: () => spending.overage.abort(),
  });
  return settle(context, trial, start, ended);
}

/** The scripted model makes the reference repair, or gives scripted replies. Each later arm uses fewer tokens. */
function scriptOf({ plan }: RunContext, trial: TrialSpec, task: FrozenTask): Job['script'] {
  const rank = armsOf(plan).findIndex(({ name }) => name === trial.arm);
  return {
    act: trial.messages ? scriptedReplies(plan, trial) : task.referenceRepair(),
    scale: 0.65 ** rank * (0.9 + 0.2 * seededRandom('rehearsal', trial.label).uniform()),
  };
}

/** What a dead worker's trials cost has to count before anything more is spent. */
export function settleOrphans(context: RunContext): Promise<void> {
  return context.once('orphans', async () => {
    for (const trial of context.trials()) await settleOrphan(context, trial);
  });
}

/** Records an attempt whose worker died. If its client had finished, the result stands and is not paid for again. */
export async function settleOrphan(context: RunContext, trial: TrialSpec): Promise<void> {
  const { run } = context;
  const start = readStart(run, trial.label, readAttempts(run, trial.label).length + 1);
  if (!start) return;
  const outputPrefix = rawPrefix(run, trial.label);
  const lastOutputMs = statSync(`${outputPrefix}.stream.jsonl`, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const ended = context.agent(trial.arm).read({
    outputPrefix,
    arm: context.arm(trial.arm),
    expected: context.expected(trial.arm),
    messageCount: trial.messages?.length ?? 1,
    orphan: {
      cutoff: start.cutoff,
      hasWorkspace: existsSync(start.workspace_dir),
      wallClockMs: Math.max(0, lastOutputMs - Date.parse(start.started_at)),
    },
  });
  await settle(context, trial, start, ended);
}

async function settle(context: RunContext, trial: TrialSpec, start: Start, ended: Ended): Promise<Attempt> {
  const { run, plan } = context;
  const { label } = trial;
  const { usage, resultLine, lastCostUsd } = ended;
  const capUsd = plan.limits.max_trial_cost_usd;
  let { ending } = ended;
  // Whether the last reply outran the question about its cost must make no difference.
  if (ending.outcome === 'succeeded' && (usage.cost_estimate_usd ?? 0) >= capUsd) ending = COST_CAP;

  const causes = ending.outcome === 'parked' ? ending.causes : [];
  const attempt: Attempt = {
    format: 1,
    attempt: start.attempt,
    started_at: start.started_at,
    outcome: ending.outcome,
    reason: 'reason' in ending ? ending.reason : causes.map(({ problem }) => problem).join(' '),
    causes,
    resets_at_ms: ending.outcome === 'waiting' ? ending.resetsAtMs : null,
    timed_out: ended.cutoff === 'time',
    ...(ending.outcome === 'failed' && ending.limit && { limit_reached: ending.limit }),
    workspace_hash: start.workspace_hash,
    usage,
    ...(ended.cutoff === 'budget' && { reached_run_cap: true }),
    ...(lastCostUsd &&
      (usage.cost_estimate_usd === null || ended.cutoff === 'crash') && { cost_at_least_usd: lastCostUsd }),
  };
  run.write(`raw/${label}.stdout.json`, resultLine && `${resultLine}\n`);
  if (counts(attempt)) {
    const task = await context.task(trial.task);
    run.write(diffFile(label), await task.captureEdits(start.workspace_dir, trialPath(run, label, 'edits')));
  }
  writeAttempt(run, label, attempt);
  context.spending.add(attempt);
  if (!counts(attempt)) archiveRawFiles(run, label, attempt.attempt);
  await removeUntrusted(start.scratch);
  return attempt;
}
