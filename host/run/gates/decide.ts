import { isDeepStrictEqual } from 'node:util';
import { measureControls, unchangedControl } from '../../../core/evidence/controls.ts';
import { judge, withoutEvidence } from '../../../core/evidence/judge.ts';
import type { Results } from '../../../core/evidence/results.ts';
import { renderHtml } from '../../../core/report/html.ts';
import { renderMarkdown } from '../../../core/report/markdown.ts';
import { runReport } from '../../../core/report/run-report.ts';
import { MAX_VOIDS, runCommand, type Halt, type RunSummary } from '../../../core/run/run.ts';
import { dollars } from '../../../core/text.ts';
import { settleOrphan } from '../attempt.ts';
import type { RunContext } from '../context.ts';
import { changedEvidence, hasChangedEvidence, hashFiles, readRegistry } from '../hashes.ts';
import { mirror } from '../newest.ts';
import { aheadOf, allSteps, readStep, stepIfPresent, writeStep, type StoredStep } from '../steps.ts';
import { recordVerdict } from '../store.ts';
import {
  begunTrials,
  knownCost,
  readAttempts,
  readTrialResult,
  setAside,
  trialOutputOf,
} from '../trial-files.ts';
import { grade } from './grade.ts';
import { readPreRunEvidence } from './prepare.ts';

export interface Deciding {
  step: number;
  halt: Halt | null;
  /** Whether trials of later steps are under way. */
  busy?: boolean | undefined;
}

/**
 * Gives a step's results to the rule, and stores the next step or the verdict. If the trials under way are no longer
 * the ones wanted, it asks to be called again once they have ended. `onVerdict` is told before the run is.
 */
export async function decide(
  context: RunContext,
  { step: stepNumber, halt, busy }: Deciding,
  onVerdict: (summary: RunSummary) => Promise<void>,
): Promise<StoredStep | RunSummary | 'wait'> {
  const { run, plan, rule } = context;
  const { state, summary } = run.status();
  const decided = stepIfPresent(run, stepNumber + 1) ?? (state === 'finished' ? summary : null);
  if (decided) return decided;
  if (!busy) context.spending.isClosed = false;
  const wait = () => {
    context.spending.isClosed = true;
    return 'wait' as const;
  };
  const conclude = (why: Halt | null) => (busy ? wait() : concludeRun(context, why, onVerdict));
  if (hasChangedEvidence(run) || halt) return conclude(halt ?? 'changed_evidence');

  const step = readStep(run, stepNumber);
  // This only reads the grades, unless a snapshot was altered at the grade gate and has been put back since.
  const next = rule.advance(plan, rule.state.parse(step.state), await grade(context, step.trials));
  if ('verdict' in next) return conclude(null);
  if (busy && !isDeepStrictEqual(next.trials, aheadOf(plan, step, next.trials.length))) return wait();
  run.tell({ kind: 'note', text: next.progress });
  return writeStep(run, { number: stepNumber + 1, ...next });
}

const EVIDENCE = [
  'pre-artifacts/**',
  'raw/**',
  'diffs/**',
  'trials/**',
  'steps/**',
  'fixture/*/proof.json',
  'preflight.json',
  'pre-run-evidence.json',
  'registered.json',
];

/** Judges the whole run from its stored trials, and writes its results and reports. */
async function concludeRun(
  context: RunContext,
  halt: Halt | null,
  onVerdict: (summary: RunSummary) => Promise<void>,
): Promise<RunSummary> {
  const { run, plan, rule } = context;
  const begun = begunTrials(run);
  for (const trial of begun) await settleOrphan(context, trial);
  await grade(context, begun);
  const results = await gatherResults(context, halt);
  const published = rule.publish?.(results);
  for (const [name, content] of Object.entries(published?.files ?? {})) run.writeJson(name, content);
  results.files = hashFiles(run, [...EVIDENCE, ...Object.keys(published?.files ?? {})]);
  run.writeJson('results.json', { format: results.format, ...published?.keys, ...(results as object) });

  const report = runReport(results, trialOutputOf(run));
  run.write('report.md', renderMarkdown(report));
  run.write('report.html', await renderHtml(report));
  mirror(run, 'results.json');
  mirror(run, 'report.md');

  const { run_id, machine, rehearsal, cost_estimate_usd } = results;
  const summary = {
    run_id,
    ...results.verdict,
    machine,
    experiment: plan.experiment,
    rehearsal,
    client_version: plan.client_version,
    cost_estimate_usd,
    ...(plan.metered && { metered: plan.metered }),
  };
  recordVerdict(run, summary);
  await onVerdict(summary);
  run.send({ type: halt === 'voids' || halt === 'changed_evidence' ? 'stop' : 'finish', summary });
  return summary;
}

async function gatherResults(context: RunContext, halt: Halt | null): Promise<Results> {
  const { run, plan, rule } = context;
  const { machine, credits_enabled } = run.record();
  const { format: _, preflight, ...pre_run } = readPreRunEvidence(run);
  const labels = allSteps(run).flatMap((step) => step.trials.map(({ label }) => label));
  const trials = labels.flatMap((label) => readTrialResult(run, label) ?? []);
  for (const { task } of trials)
    pre_run.task_workspace_hashes[task] ??= (await context.prove(task)).workspaceHash;
  const later = run.trialLabels().filter((label) => !labels.includes(label));
  const surplus = later.flatMap(
    (label) => (run.isKept(label) ? undefined : readTrialResult(run, label)) ?? [],
  );
  const counted = new Set([...trials, ...surplus].map(({ label }) => label));
  const paid = [...labels, ...later].filter((label) => !run.isKept(label));
  const unfinished = paid
    .filter((label) => !counted.has(label))
    .flatMap((label) => setAside(readAttempts(run, label)).map((attempt) => ({ label, ...attempt })));
  const costs = paid.flatMap((label) => readAttempts(run, label)).map(knownCost);

  const { snapshots = {}, originals = {} } = readRegistry(run) ?? {};
  const controls = [
    unchangedControl(changedEvidence(run), Object.keys({ ...snapshots, ...originals }).length),
    ...measureControls({ plan, preflight, pre_run, trials }),
  ];
  const last = unfinished.findLast(({ label }) => labels.includes(label));
  const goFurther = rule.extensible
    ? `\`${runCommand(plan)} --extend\` keeps these trials and may spend as much again.`
    : 'Raise limits.max_cost_usd to go further; the next run starts from its first trial.';
  const whyHalted = {
    voids: `${last?.label} was void ${MAX_VOIDS} times. ${last?.reason} Run again to resume: finished trials are kept.`,
    cost_cap: `Another trial could pass the run's cap of ${dollars(plan.limits.max_cost_usd)}. ${goFurther}`,
    changed_evidence: undefined,
  }[halt ?? 'changed_evidence'];
  let verdict = judge(plan, trials, controls);
  if (whyHalted && verdict.valid) verdict.reasons.push(whyHalted);
  else if (whyHalted) verdict = withoutEvidence(plan, [whyHalted], trials);
  if (halt === 'changed_evidence')
    run.tell({
      kind: 'note',
      text: 'Undo the change and run again to resume, or give the run up with `calibrate cancel`.',
    });
  if (!verdict.valid && rule.unreadDetails) verdict.details = rule.unreadDetails(plan, trials);
  return {
    format: 1,
    run_id: run.id,
    rehearsal: plan.rehearsal,
    machine,
    finished_at: new Date().toISOString(),
    credits_enabled_knowingly: credits_enabled,
    plan,
    preflight,
    pre_run,
    controls,
    trials,
    unfinished,
    ...(surplus.length > 0 && { surplus }),
    cost_estimate_usd: Number(costs.reduce((total, cost) => total + cost, 0).toFixed(6)),
    files: {},
    verdict,
    decision: verdict.decision,
  };
}
