import { existsSync, statSync } from 'node:fs';
import * as z from 'zod';
import {
  classifyEnding,
  COST_CAP,
  Cutoff,
  isComplete,
  type Ending,
  type Session,
} from '../../core/claude/ending.ts';
import { handshakeCauses, type Expectation } from '../../core/claude/handshake.ts';
import type { TrialSpec } from '../../core/run/trial.ts';
import { plural } from '../../core/text.ts';
import { stageClient } from '../claude/launch.ts';
import { openRawFiles, shelveRawFiles, withoutAccount } from '../claude/raw.ts';
import { startScriptedApi } from '../claude/rehearsal/scripted-api.ts';
import { scriptedModel } from '../claude/rehearsal/scripted-model.ts';
import { runSession, standingCutoff, type SessionOptions } from '../claude/session.ts';
import { recordRateLimit } from '../claude/subscription.ts';
import { readJsonIfPresent, writeAtomic, writeJson } from '../system/files.ts';
import { makeScratchFolder, removeUntrusted } from '../system/sandbox/folders.ts';
import { sameClient, type RunContext } from './context.ts';
import { recordRun } from './store.ts';
import {
  counts,
  diffPath,
  readAttempts,
  replayStream,
  streamPath,
  trialPath,
  writeAttempt,
  type Attempt,
} from './trial-files.ts';

/** Written before a client starts, so that whoever comes after a crash can tell what became of it. */
const Start = z.object({
  format: z.literal(1),
  attempt: z.number(),
  started_at: z.iso.datetime(),
  scratch: z.string(),
  workspace_dir: z.string(),
  workspace_hash: z.string(),
  budget_usd: z.number(),
  cutoff: Cutoff.nullable(),
});
type Start = z.infer<typeof Start>;

const startPath = ({ run }: RunContext, label: string, attempt: number) =>
  trialPath(run, label, `start-${attempt}.json`);

/** Runs the client once, in a fresh workspace, and records how it ended. */
export async function makeAttempt(
  context: RunContext,
  trial: TrialSpec,
  budgetUsd: number,
): Promise<Attempt> {
  const { run, plan, signal } = context;
  const { label } = trial;
  const [client, sandbox, task] = await Promise.all([
    sameClient(context),
    context.sandbox(),
    context.task(trial.task),
  ]);
  const scratch = makeScratchFolder(sandbox);
  const workspace = await task.createWorkspace(scratch);
  signal?.throwIfAborted();

  const attempt = readAttempts(run, label).length + 1;
  shelveRawFiles(run, label, attempt - 1);
  const start: Start = {
    format: 1,
    attempt,
    started_at: new Date().toISOString(),
    scratch,
    workspace_dir: workspace.dir,
    workspace_hash: workspace.hash,
    budget_usd: budgetUsd,
    cutoff: null,
  };
  recordRun(run);
  writeJson(startPath(context, label, attempt), start);

  const api = plan.rehearsal
    ? await startScriptedApi(scriptedModel(plan, trial, task, workspace.dir))
    : undefined;
  const raw = openRawFiles(run, label);
  const staging = {
    clientPath: client.path,
    arm: context.arm(trial.arm),
    sandbox,
    scratch,
    workspace,
  };
  let session;
  try {
    const invocation = stageClient({
      ...staging,
      maxTurns: plan.limits.max_turns,
      scriptedUrl: api?.url ?? null,
    });
    session = await runSession(
      plan.rehearsal ? invocation : { ...invocation, command: keepingAwake(invocation.command) },
      {
        maxCostUsd: budgetUsd,
        messages: trial.messages ?? [task.prompt],
        timeoutMs: plan.limits.timeout_seconds * 1000 * (trial.messages?.length ?? 1),
        idleMs: plan.limits.idle_seconds * 1000,
        signal,
        approve: (answers) => handshakeCauses(answers, expectationOf(context, trial)),
        record: raw.record,
        onEvent: followEvents(context, trial),
        onCutoff: (cutoff) => writeJson(startPath(context, label, attempt), { ...start, cutoff }),
      },
    );
  } finally {
    raw.close();
    await api?.close();
  }
  return settle(context, trial, start, session, session.wallClockMs);
}

/** A Mac that is left alone goes to sleep, and drops the connection of a paid trial. */
export function keepingAwake(command: string[], platform = process.platform): string[] {
  return platform === 'darwin' ? ['/usr/bin/caffeinate', '-i', ...command] : command;
}

/** Records an attempt whose worker died. If its client had finished, the result stands and is not paid for again. */
export async function settleOrphan(context: RunContext, trial: TrialSpec): Promise<void> {
  const { run } = context;
  const start = readJsonIfPresent(
    startPath(context, trial.label, readAttempts(run, trial.label).length + 1),
    Start,
  );
  if (!start) return;
  const observer = replayStream(run, trial.label);
  const messageCount = trial.messages?.length ?? 1;
  // A restart may have emptied the temporary folder, and a success cannot be graded without its workspace.
  const lost = observer.results.at(-1)?.is_error === false && !existsSync(start.workspace_dir);
  const cutoff =
    standingCutoff(start.cutoff, observer, messageCount) ??
    (isComplete(observer, messageCount) && !lost ? null : 'crash');
  const lastOutputMs = statSync(streamPath(run, trial.label), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const session: Session = { observer, cutoff, refusals: [], stderr: '', messageCount };
  await settle(context, trial, start, session, Math.max(0, lastOutputMs - Date.parse(start.started_at)));
}

async function settle(
  context: RunContext,
  trial: TrialSpec,
  start: Start,
  session: Session,
  wallClockMs: number,
): Promise<Attempt> {
  const { run, plan } = context;
  const { label } = trial;
  let ending: Ending = classifyEnding(session, expectationOf(context, trial));
  // Whether the last reply outran the question about its cost must make no difference.
  const costUsd = session.observer.results.at(-1)?.total_cost_usd ?? 0;
  if (ending.outcome === 'succeeded' && costUsd >= plan.limits.max_trial_cost_usd) ending = COST_CAP;
  else if (ending === COST_CAP && start.budget_usd < plan.limits.max_trial_cost_usd) {
    ending = { outcome: 'void', reason: "What was left of the run's own cap ran out." };
  }
  const attempt: Attempt = {
    format: 1,
    attempt: start.attempt,
    started_at: start.started_at,
    outcome: ending.outcome,
    reason:
      'causes' in ending
        ? ending.causes.map(({ problem }) => problem).join(' ')
        : 'reason' in ending
          ? ending.reason
          : '',
    causes: 'causes' in ending ? ending.causes : [],
    resets_at_ms: 'resetsAtMs' in ending ? ending.resetsAtMs : null,
    timed_out: session.cutoff === 'time',
    workspace_hash: start.workspace_hash,
    usage: session.observer.usage(wallClockMs),
  };
  const lastResultLine = withoutAccount(session.observer.lastResultLine, session.observer.answers);
  writeAtomic(run.path('raw', `${label}.stdout.json`), lastResultLine && `${lastResultLine}\n`);
  if (counts(attempt)) {
    const task = await context.task(trial.task);
    writeAtomic(
      diffPath(run, label),
      await task.captureEdits(start.workspace_dir, trialPath(run, label, 'edits')),
    );
  }
  writeAttempt(run, label, attempt);
  if (!counts(attempt)) shelveRawFiles(run, label, attempt.attempt);
  await removeUntrusted(start.scratch);
  return attempt;
}

function expectationOf(context: RunContext, { arm }: TrialSpec): Expectation {
  const { model, effort } = context.preflight().applied[arm] ?? context.arm(arm);
  return { arm, model, effort, version: context.plan.client_version, rehearsal: context.plan.rehearsal };
}

function followEvents(
  { run, plan }: RunContext,
  { arm, pair, task }: TrialSpec,
): NonNullable<SessionOptions['onEvent']> {
  const activity = {
    kind: 'activity' as const,
    text: `run ${arm} (pair ${pair}, ${task})`,
    since_ms: Date.now(),
  };
  let shown = 0;
  run.tell(activity);
  return (event, { modelCalls }) => {
    if (event.type === 'rate_limit_event' && !plan.rehearsal) recordRateLimit(event.rate_limit_info);
    if (modelCalls > shown)
      run.tell({ ...activity, detail: `${plural((shown = modelCalls), 'turn')} so far` });
  };
}
