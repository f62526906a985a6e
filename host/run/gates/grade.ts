import { measureReplies } from '../../../core/rules/style/rule.ts';
import {
  describeOutcome,
  type Grade,
  type TrialResult,
  type TrialSpec,
  type Usage,
} from '../../../core/run/trial.ts';
import type { RunContext } from '../context.ts';
import { changedFiles, readRegistry } from '../hashes.ts';
import { conditionsOf } from '../kept.ts';
import type { Run } from '../run.ts';
import { recordTrial } from '../store.ts';
import {
  counts,
  failedTestsFile,
  readAttempts,
  readTrialResult,
  setAside,
  trialOutputOf,
  trialPath,
} from '../trial-files.ts';

/** Grades the trials of a pair that have ended, and gives all that have a grade. `reassigned` says that another member had begun it. */
export async function grade(context: RunContext, pair: number, reassigned = false): Promise<TrialResult[]> {
  const { run, plan } = context;
  const trials = context.trials().filter((trial) => trial.pair === pair);
  const gradeOnce = async (trial: TrialSpec) => {
    const stored = readTrialResult(run, trial.label);
    if (stored || run.isKept(trial.label) || isAltered(run, trial.task)) return stored ?? [];
    const assessed = await assessTrial(context, trial);
    if (!assessed) return [];
    const { failedTests, startedAt } = assessed;
    const result: TrialResult = { ...assessed.result, ...(reassigned && { reassigned }) };
    if (failedTests.length > 0)
      run.writeJson(failedTestsFile(trial.label), { format: 1, tests: failedTests });
    const conditions = await conditionsOf(context, trial);
    const reading = {
      started_at: startedAt,
      weekly_use: plan.metered ? undefined : weeklyUse(context, trial.arm),
    };
    context.readings().push({ trial: result, ...reading });
    recordTrial(run, result, { ...reading, conditions });
    run.tell({
      kind: 'note',
      text: `${describeOutcome(result)}${result.passed ? '' : `. ${result.reason}`}`,
    });
    return result;
  };
  return (await Promise.all(trials.map(gradeOnce))).flat();
}

function weeklyUse(context: RunContext, arm: string): Record<string, number> {
  const windows = context
    .agent(arm)
    .windows(context.modelOf(arm))
    .filter(({ isWeekly }) => isWeekly);
  return Object.fromEntries(windows.map(({ name, used }) => [name, used]));
}

/** An altered snapshot cannot grade anything. The decide gate names it. */
function isAltered(run: Run, task: string): boolean {
  const snapshots = Object.entries(readRegistry(run)?.snapshots ?? {});
  const own = snapshots.filter(([file]) => file.startsWith(`pre-artifacts/tasks/${task}/`));
  return changedFiles(run, Object.fromEntries(own)).length > 0;
}

/** A trial's result, from its attempts and its edits. Undefined while no attempt counts. */
export async function assessTrial(context: RunContext, { messages, ...trial }: TrialSpec) {
  const { run, plan, signal } = context;
  const attempts = readAttempts(run, trial.label);
  const attempt = attempts.find(counts);
  if (!attempt) return undefined;

  const task = await context.task(trial.task);
  const { failedTests, ...finding } = messages
    ? { ...gradeConversation(attempt.usage), failedTests: [] }
    : await task.grade(trialPath(run, trial.label, 'edits'), signal);
  const succeeded = attempt.outcome === 'succeeded';
  const result: TrialResult = {
    ...trial,
    ...attempt.usage,
    ...finding,
    passed: succeeded && finding.passed,
    reason: succeeded ? finding.reason : attempt.reason,
    ...(messages && { message_count: messages.length }),
    cli_success: succeeded,
    timed_out: attempt.timed_out,
    ...(attempt.limit_reached && { limit_reached: attempt.limit_reached }),
    workspace_hash: attempt.workspace_hash,
    set_aside: setAside(attempts),
    measures:
      plan.rule === 'style'
        ? measureReplies(plan, trialOutputOf(run, plan, context.agents).exchanges(trial))
        : {},
  };
  return { result, failedTests, startedAt: attempt.started_at };
}

/** The client reports success for an empty reply too. As a pass it would fail a control, and void the whole run. */
function gradeConversation({ model_calls }: Usage): Grade {
  const passed = model_calls > 0;
  return {
    passed,
    reason: passed ? null : 'The model gave no reply.',
    tests_unchanged: true,
    checker_returncode: null,
  };
}
