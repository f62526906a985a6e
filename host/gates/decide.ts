import type { Halt, RunSummary } from '../../core/run.ts';
import type { RunContext } from '../runs/context.ts';
import { concludeRun } from '../runs/conclude.ts';
import { readStep, stepIfPresent, writeStep, type StoredStep } from '../runs/steps.ts';
import { readTrialResult, spendingAfter } from '../trial/attempts.ts';
import { changedEvidence } from './registry.ts';

/** Gives a step's results to the rule, and stores the next step or the verdict. */
export async function decide(
  context: RunContext,
  stepNumber: number,
  halt: Halt | null,
): Promise<StoredStep | RunSummary> {
  const { run, plan, rule } = context;
  const { state, summary } = run.status();
  const decided = stepIfPresent(run, stepNumber + 1) ?? (state === 'finished' ? summary : null);
  if (decided) return decided;

  const step = readStep(run, stepNumber);
  if (halt || changedEvidence(run).length > 0) return concludeRun(context, halt ?? 'changed_evidence');
  const results = step.trials.flatMap(({ label }) => readTrialResult(run, label) ?? []);
  const next = rule.advance(plan, rule.state.parse(step.state), results);
  if ('verdict' in next) return concludeRun(context, null);
  run.tell({ kind: 'note', text: next.progress });
  return writeStep(run, { number: stepNumber + 1, ...next, spent_before: spendingAfter(context, step) });
}
