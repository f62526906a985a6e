import { existsSync, readFileSync } from 'node:fs';
import { describePlans, PreRunEvidence } from '../../../core/evidence/results.ts';
import { describeClients, namesClients, PlannedTask } from '../../../core/experiment/plan.ts';
import { renderMarkdown } from '../../../core/report/markdown.ts';
import { unnamedBreaks } from '../../../core/report/preregistration.ts';
import { describeRule, firstTrials } from '../../../core/rules/index.ts';
import { countTrials, procedureOf } from '../../../core/rules/procedures.ts';
import type { Position } from '../../../core/run/position.ts';
import type { TrialSpec } from '../../../core/run/trial.ts';
import { plural } from '../../../core/text.ts';
import { readJson } from '../../system/files.ts';
import { withScratch } from '../../system/sandbox/folders.ts';
import { settleOrphans } from '../attempt.ts';
import { capacityOf, gradedTrials, ungradedPairs, type RunContext } from '../context.ts';
import { toSend } from '../membership.ts';
import type { Run } from '../run.ts';
import { preregister, PREREGISTRATION_FILE } from './preregister.ts';

const MOST_PROVED_FIRST = 30;

/** A small suite is proved whole before anything is spent. A larger one would hold up the first trial, so each task waits its turn. */
function provedFirst({ plan }: RunContext): PlannedTask[] {
  const first = firstTrials(plan);
  return plan.tasks.filter(
    ({ name }) => plan.tasks.length <= MOST_PROVED_FIRST || first.some(({ task }) => task === name),
  );
}

/** Breaks each task, and proves that its control passes and that it fails exactly the named tests. */
export async function makeFixture(context: RunContext): Promise<{ tasks: number; failures: number }> {
  const { run, plan } = context;
  let failures = 0;
  const tasks = provedFirst(context);
  for (const { name } of tasks) {
    if (plan.tasks.length > 1) run.announce(`make fixture: ${name}`);
    failures += (await context.prove(name)).failing.length;
  }
  const broken = tasks.filter(({ graded }) => graded).length;
  const across = broken > 1 ? ` in ${plural(broken, 'task')}` : '';
  if (broken > 0)
    run.tell({
      kind: 'marker',
      text: `BROKEN FIXTURE READY: exactly ${plural(failures, 'failure')}${across}`,
    });
  return { tasks: plan.tasks.length, failures };
}

const EVIDENCE_FILE = 'pre-run-evidence.json';

export const readPreRunEvidence = (run: Run) => readJson(run.path(EVIDENCE_FILE), PreRunEvidence);

/** Measures the starting workspaces, and says where the run stands: at its start, or where it had got to. */
export async function prepare(context: RunContext): Promise<Position> {
  const { run, plan } = context;
  if (!existsSync(run.path(EVIDENCE_FILE)))
    run.writeJson(EVIDENCE_FILE, await measureStart(context, firstTrials(plan)));

  const { preflight, starting_workspace_hashes } = readPreRunEvidence(run);
  const markers = [
    `Plan tier: ${plan.metered ? 'none (METERED: an API key pays, in real money)' : describePlans(preflight)}`,
    `Client version: ${namesClients(plan) ? describeClients(plan) : preflight.claude_version_from_command}`,
    `Workspace hash: ${[...new Set(Object.values(starting_workspace_hashes))].join(', ')}`,
    'PREPARE OK',
  ];
  for (const text of markers) run.tell({ kind: 'marker', text });
  if (namesClients(plan)) run.tell({ kind: 'note', text: `The client is ${describeClients(plan)}.` });
  for (const text of plan.aliases_moved ?? []) run.tell({ kind: 'note', text: `Warning: ${text}` });
  run.send({ type: 'work' });
  await settleOrphans(context);
  const graded = gradedTrials(context);
  const { state, counted, missing } = countTrials(plan, graded);
  // What there is of the pair that is due has not been folded yet.
  const folded = new Set(
    counted.filter(({ pair, arm }) => !(pair === missing?.pair && missing.arms.includes(arm))),
  );
  return {
    plan: procedureOf(plan).plan,
    state,
    uncounted: graded.filter((trial) => !folded.has(trial)).map((trial) => toSend(context, trial)),
    ungraded: ungradedPairs(context),
    capacity: capacityOf(context),
  };
}

async function measureStart(context: RunContext, trials: TrialSpec[]): Promise<PreRunEvidence> {
  const { run, plan } = context;
  const sandbox = await context.sandbox();
  const taskHashes: Record<string, string> = {};
  let checksFailed = true;
  for (const { name, graded } of provedFirst(context)) {
    const { workspaceHash, failing } = await context.prove(name);
    taskHashes[name] = workspaceHash;
    checksFailed &&= !graded || failing.length > 0;
  }
  const startingHashes: Record<string, string> = {};
  for (const { label, task } of trials) {
    const frozen = await context.task(task);
    startingHashes[label] = await withScratch(
      sandbox,
      async (scratch) => (await frozen.createWorkspace(scratch)).hash,
    );
  }

  const { attestation_sha256, preregistration_sha256 } = await preregister(context);
  const registered = readFileSync(run.path('pre-artifacts', PREREGISTRATION_FILE), 'utf8');
  const ruleText = renderMarkdown({ title: '', blocks: describeRule(plan) })
    .replace(/^#\s*/, '')
    .trim();
  const beforeAnyCall = !run.hasAttempts();
  return {
    format: 1,
    preflight: context.preflight(),
    pre_artifacts: {
      attestation_sha256,
      preregistration_sha256,
      snapshotted_before_first_model_call: beforeAnyCall,
      three_breaks_present_before_first_model_call:
        beforeAnyCall && unnamedBreaks(registered, plan.tasks).length === 0,
      decision_rule_present_before_first_model_call: beforeAnyCall && registered.includes(ruleText),
    },
    starting_workspace_hashes: startingHashes,
    identical_starting_workspaces: trials.every(
      ({ label, task }) => startingHashes[label] === taskHashes[task],
    ),
    both_starting_checks_failed: checksFailed,
    task_workspace_hashes: taskHashes,
  };
}
