import { measureControls, unchangedControl } from '../../../core/evidence/controls.ts';
import { judge, warningsAbout, withoutEvidence } from '../../../core/evidence/judge.ts';
import type { Results } from '../../../core/evidence/results.ts';
import { renderHtml } from '../../../core/report/html.ts';
import { renderMarkdown } from '../../../core/report/markdown.ts';
import { runReport } from '../../../core/report/run-report.ts';
import { countTrials } from '../../../core/rules/procedures.ts';
import { scriptKeys } from '../../../core/rules/quick/rule.ts';
import { unreadStyleDetails } from '../../../core/rules/style/rule.ts';
import { MAX_VOIDS, runCommand, type Halt, type RunSummary } from '../../../core/run/run.ts';
import { sharesOf, withMembersThreshold } from '../../../core/run/shared.ts';
import { dollars } from '../../../core/text.ts';
import { gradedTrials, type RunContext } from '../context.ts';
import { changedEvidence, hasChangedEvidence, hashFiles, readRegistry } from '../hashes.ts';
import { MEMBERSHIP_FILE, readMembership, sharedTrials } from '../membership.ts';
import { mirror } from '../mirror.ts';
import { weeklyShareUsed } from '../outlook.ts';
import { recordVerdict } from '../store.ts';
import { knownCost, readAttempts, setAside, trialOutputOf } from '../trial-files.ts';
import { readPreRunEvidence } from './prepare.ts';
import { voidsSinceAsked } from './run-arm.ts';

const EVIDENCE = [
  'pre-artifacts/**',
  'raw/**',
  'diffs/**',
  'trials/**',
  'renewals/**',
  MEMBERSHIP_FILE,
  'steps/**',
  'fixture/*/proof.json',
  'preflight.json',
  'pre-run-evidence.json',
  'registered.json',
];

/**
 * Judges the run from its evidence on disk, and writes its results and reports. `halt` is why the scheduler ended before
 * the rule did. `onVerdict` is told before the run is.
 */
export async function decide(
  context: RunContext,
  halted: Halt | null,
  onVerdict: (summary: RunSummary) => Promise<void>,
): Promise<RunSummary> {
  const { run, plan } = context;
  const decided = run.status();
  if (decided.state === 'finished' && decided.summary) return decided.summary;
  const halt = hasChangedEvidence(run) ? 'changed_evidence' : halted;
  const results = await gatherResults(context, halt);
  const published = plan.rule === 'quick' ? scriptKeys(results) : undefined;
  for (const [name, content] of Object.entries(published?.files ?? {})) run.writeJson(name, content);
  results.files = hashFiles(run, [...EVIDENCE, ...Object.keys(published?.files ?? {})]);
  run.writeJson('results.json', { format: results.format, ...published?.keys, ...(results as object) });

  const report = runReport(results, trialOutputOf(run, plan, context.agents));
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
    warnings: warningsAbout(results),
    weekly_share: results.weekly_share,
    ...(plan.metered && { metered: plan.metered }),
  };
  recordVerdict(run, summary);
  await onVerdict(summary);
  run.send({ type: halt === 'voids' || halt === 'changed_evidence' ? 'stop' : 'finish', summary });
  return summary;
}

async function gatherResults(context: RunContext, halt: Halt | null): Promise<Results> {
  const { run } = context;
  const ledger = readMembership(run)?.ledger;
  const plan = ledger ? withMembersThreshold(context.plan, ledger.members) : context.plan;
  const { machine, credits_enabled } = run.record();
  const { format: _, preflight, ...pre_run } = readPreRunEvidence(run);
  const graded = gradedTrials(context);
  const { counted: trials, missing } = countTrials(plan, ledger ? sharedTrials(run, ledger, graded) : graded);
  // Whoever can reach the server could ask for a verdict early, which must not end the run.
  if (missing && !halt) throw new Error(`Pair ${missing.pair} has no result of ${missing.arm}.`);
  for (const { task } of trials.filter(({ member }) => !member))
    pre_run.task_workspace_hashes[task] ??= (await context.prove(task)).workspaceHash;

  const surplus = graded.filter((trial) => !trials.includes(trial) && !trial.kept_from);
  const paid = context.trials().filter(({ label }) => !run.isKept(label));
  const unfinished = paid
    .filter(({ label }) => !graded.some((trial) => trial.label === label))
    .flatMap(({ label }) => setAside(readAttempts(run, label)).map((attempt) => ({ label, ...attempt })));
  const costs = paid.flatMap(({ label }) => readAttempts(run, label)).map(knownCost);

  const { snapshots = {}, originals = {} } = readRegistry(run) ?? {};
  const controls = [
    unchangedControl(changedEvidence(run), Object.keys({ ...snapshots, ...originals }).length),
    ...measureControls({ plan, preflight, pre_run, trials }),
  ];
  const voided = paid.find((trial) => voidsSinceAsked(run, trial) >= MAX_VOIDS);
  const last = unfinished.findLast(({ label }) => label === voided?.label);
  const goFurther =
    plan.rule === 'study'
      ? `\`${runCommand(plan)} --extend\` keeps these trials and may spend as much again.`
      : 'Raise limits.max_cost_usd to go further; the next run starts from its first trial.';
  const whyHalted = {
    voids: `${last?.label} was void ${MAX_VOIDS} times. ${last?.reason} Run again to resume: finished trials are kept.`,
    cost_cap: plan.shared
      ? 'The shared study ended first: its members had reached their caps, or needed less evidence than your earlier tries call for. Running it again begins a new one.'
      : `Another trial could pass the run's cap of ${dollars(plan.limits.max_cost_usd)}. ${goFurther}`,
    changed_evidence: undefined,
  }[halt ?? 'changed_evidence'];
  let verdict = judge(plan, trials, controls);
  if (ledger)
    verdict.details['members'] = sharesOf(ledger.members, trials, run.id).map(
      ({ name, pairs, spent_usd }) => ({ name, pairs, spent_usd }),
    );
  if (whyHalted && verdict.valid) verdict.reasons.push(whyHalted);
  else if (whyHalted) verdict = withoutEvidence(plan, [whyHalted], trials);
  if (halt === 'changed_evidence')
    run.tell({
      kind: 'note',
      text: 'Undo the change and run again to resume, or give the run up with `calibrate cancel`.',
    });
  if (!verdict.valid && plan.rule === 'style') verdict.details = unreadStyleDetails(plan, trials);
  return {
    format: 1,
    run_id: run.id,
    rehearsal: plan.rehearsal,
    machine,
    finished_at: new Date().toISOString(),
    credits_enabled_knowingly: credits_enabled || run.status().allowedCredits === true,
    plan,
    preflight,
    pre_run,
    controls,
    trials,
    unfinished,
    ...(surplus.length > 0 && { surplus }),
    cost_estimate_usd: Number(costs.reduce((total, cost) => total + cost, 0).toFixed(6)),
    weekly_share: await weeklyShareUsed(context),
    members: ledger?.members,
    files: {},
    verdict,
    decision: verdict.decision,
  };
}
