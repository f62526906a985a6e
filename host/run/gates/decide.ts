import { measureControls, unchangedControl } from '../../../core/evidence/controls.ts';
import { judge, withoutEvidence } from '../../../core/evidence/judge.ts';
import type { Results } from '../../../core/evidence/results.ts';
import { renderHtml } from '../../../core/report/html.ts';
import { renderMarkdown } from '../../../core/report/markdown.ts';
import { runReport } from '../../../core/report/run-report.ts';
import { MAX_VOIDS, type Halt, type RunSummary } from '../../../core/run/run.ts';
import { dollars } from '../../../core/text.ts';
import { raiseAlarm } from '../../../features/apply/alarm.ts';
import { writeAtomic, writeJson } from '../../system/files.ts';
import type { RunContext } from '../context.ts';
import { changedEvidence, hashFiles, readRegistry } from '../hashes.ts';
import { mirror } from '../newest.ts';
import { allSteps, readStep, stepIfPresent, writeStep, type StoredStep } from '../steps.ts';
import { recordVerdict } from '../store.ts';
import { readAttempts, readTrialResult, setAside, spendingAfter, trialOutputOf } from '../trial-files.ts';
import { readPreRunEvidence } from './prepare.ts';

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
export async function concludeRun(context: RunContext, halt: Halt | null): Promise<RunSummary> {
  const { run, plan, rule } = context;
  const results = gatherResults(context, halt);
  const published = rule.publish?.(results);
  for (const [name, content] of Object.entries(published?.files ?? {})) writeJson(run.path(name), content);
  results.files = hashFiles(run, [...EVIDENCE, ...Object.keys(published?.files ?? {})]);
  writeJson(run.path('results.json'), { format: results.format, ...published?.keys, ...(results as object) });

  const report = runReport(results, trialOutputOf(run));
  writeAtomic(run.path('report.md'), renderMarkdown(report));
  writeAtomic(run.path('report.html'), await renderHtml(report));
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
  };
  recordVerdict(run, summary);
  await raiseAlarm(run, summary);
  run.setStatus(halt === 'voids' ? 'stopped' : 'finished', { summary });
  return summary;
}

function gatherResults({ run, plan, rule }: RunContext, halt: Halt | null): Results {
  const { machine, credits_enabled } = run.record();
  const { format: _, preflight, ...pre_run } = readPreRunEvidence(run);
  const labels = allSteps(run).flatMap((step) => step.trials.map(({ label }) => label));
  const trials = labels.flatMap((label) => readTrialResult(run, label) ?? []);
  const counted = new Set(trials.map(({ label }) => label));
  const unfinished = labels
    .filter((label) => !counted.has(label))
    .flatMap((label) => setAside(readAttempts(run, label)).map((attempt) => ({ label, ...attempt })));
  const costs = labels
    .flatMap((label) => readAttempts(run, label))
    .map(({ usage }) => usage.cost_estimate_usd ?? 0);

  const { snapshots = {}, originals = {} } = readRegistry(run) ?? {};
  const controls = [
    unchangedControl(changedEvidence(run), Object.keys({ ...snapshots, ...originals }).length),
    ...measureControls({ plan, preflight, pre_run, trials }),
  ];
  const last = unfinished.at(-1);
  const goFurther = rule.extensible
    ? `\`calibrate run ${plan.experiment} --extend\` keeps these trials and may spend as much again.`
    : 'Raise limits.max_cost_usd to go further; the next run starts from its first trial.';
  const whyHalted = {
    voids: `${last?.label} was void ${MAX_VOIDS} times. ${last?.reason} Run again to resume: finished trials are kept.`,
    cost_cap: `Another trial could pass the run's cap of ${dollars(plan.limits.max_cost_usd)}. ${goFurther}`,
    changed_evidence: undefined,
  }[halt ?? 'changed_evidence'];
  let verdict = judge(plan, trials, controls);
  if (whyHalted && verdict.valid) verdict.reasons.push(whyHalted);
  else if (whyHalted) verdict = withoutEvidence(plan, [whyHalted], trials);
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
    cost_estimate_usd: Number(costs.reduce((total, cost) => total + cost, 0).toFixed(6)),
    files: {},
    verdict,
    decision: verdict.decision,
  };
}
