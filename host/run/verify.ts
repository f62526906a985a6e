import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { Agents } from '../../agents/agent.ts';
import { describeCause, ExplainedError } from '../../core/errors.ts';
import { rejudge, type Decision } from '../../core/evidence/decide-file.ts';
import { withoutEvidence } from '../../core/evidence/judge.ts';
import type { Results } from '../../core/evidence/results.ts';
import { clientVersionOf } from '../../core/experiment/plan.ts';
import { countTrials } from '../../core/rules/procedures.ts';
import { countsAsRegistered } from '../../core/rules/style/rule.ts';
import { withMembersThreshold } from '../../core/run/shared.ts';
import type { TrialResult } from '../../core/run/trial.ts';
import { RunContext } from './context.ts';
import { assessTrial } from './gates/grade.ts';
import { changedFiles } from './hashes.ts';
import { MEMBERSHIP_FILE, readMembership, sharedTrials } from './membership.ts';
import type { Run } from './run.ts';
import { rawPrefix, readTrialResult } from './trial-files.ts';

export interface Verification extends Decision {
  /** Empty when the evidence is intact and gives the stored decision. */
  faults: string[];
}

/** Works the verdict out again from hashes and raw output, and with `regrade` from the model's edits. */
export async function verifyRun(
  agents: Agents,
  run: Run,
  results: Results,
  regrade: boolean,
  onTrial: (label: string) => void,
): Promise<Verification> {
  const faults = changedFiles(run, results.files).map((file) => `${file} has changed or is missing.`);
  const context = new RunContext(run, agents);
  const ledger = faults.length === 0 ? readMembership(run)?.ledger : undefined;
  const registered = faults.length === 0 && run.plan();
  const others = (trials: TrialResult[]) => trials.filter(({ member }) => member);
  if (
    faults.length === 0 &&
    !isDeepStrictEqual(others(results.trials), ledger ? sharedTrials(run, ledger, []) : [])
  )
    faults.push(`results.json has other trials of the other members than ${MEMBERSHIP_FILE}.`);
  if (
    registered !== false &&
    !isDeepStrictEqual(
      registered && ledger ? withMembersThreshold(registered, ledger.members) : registered,
      results.plan,
    )
  )
    faults.push('results.json has another plan than pre-artifacts/plan.json.');

  const { missing } = faults.length === 0 ? countTrials(results.plan, results.trials) : {};
  const leftOut =
    missing &&
    !ledger &&
    context.trials().find(({ pair, arm }) => pair === missing.pair && arm === missing.arm);
  if (leftOut && `trials/${leftOut.label}/result.json` in results.files)
    faults.push(`results.json leaves out the trial ${leftOut.label}.`);
  for (const trial of faults.length === 0 ? results.trials.filter(({ member }) => !member) : []) {
    onTrial(trial.label);
    faults.push(...(await trialFaults(context, results, trial, regrade)));
  }
  if (faults.length > 0)
    return { decision: withoutEvidence(results.plan, [], []).decision, reasons: [], faults };

  const { decision, reasons } = rejudge(results, JSON.parse(readFileSync(run.path('results.json'), 'utf8')));
  if (decision !== results.decision)
    faults.push(`results.json says ${results.decision}, but its values give ${decision}.`);
  return { decision, reasons, faults };
}

/** For whatever acts on a study's evidence, or builds on it. */
export async function requireIntact(agents: Agents, run: Run, study: Results): Promise<void> {
  const [fault] = (await verifyRun(agents, run, study, false, () => {})).faults;
  if (fault === undefined) return;
  throw new ExplainedError({
    problem: `The evidence of study ${run.id} is not as it was written: ${fault}`,
    remedy: 'Restore it, or run a new study.',
  });
}

async function trialFaults(
  context: RunContext,
  { plan, preflight }: Results,
  trial: TrialResult,
  regrade: boolean,
): Promise<string[]> {
  const { run } = context;
  const { label } = trial;
  const spec = context.trials().find((each) => each.label === label);
  if (!spec) return [`results.json has the trial ${label}, which the run never began.`];
  const { ending, usage: measured } = context.agent(trial.arm).read({
    arm: context.arm(trial.arm),
    outputPrefix: rawPrefix(run, label),
    expected: {
      model: preflight.applied[trial.arm]?.model ?? '',
      version: clientVersionOf(plan, trial.arm),
    },
    messageCount: spec.messages?.length ?? 1,
  });
  const { wall_clock_minutes: _, calls, ...usage } = measured;
  const disagreements = (source: string, found: object = {}) =>
    Object.entries(found)
      .filter(([key, value]) => !isDeepStrictEqual(value, trial[key as keyof TrialResult]))
      .map(([key]) => `results.json and ${source} disagree on ${key} of ${label}.`);
  // The first release counted no calls, though its streams may show some.
  const fromStream = {
    ...usage,
    ...(trial.calls && { calls }),
    ...(trial.cli_success && { cli_success: ending.outcome === 'succeeded' }),
  };
  const stored = readTrialResult(run, label);
  const remeasure = plan.rule === 'style' && countsAsRegistered(plan);
  const regraded = regrade && stored ? (await assessTrial(context, spec))?.result : undefined;
  return [
    ...(stored ? [] : [`trials/${label}/result.json is missing.`]),
    ...disagreements(`raw/${label}.stream.jsonl`, fromStream),
    ...disagreements(`trials/${label}/result.json`, stored),
    ...disagreements(
      'a fresh grading of the edits',
      regraded && { passed: regraded.passed, ...(remeasure && { measures: regraded.measures }) },
    ),
  ];
}

/** A run's results, or why it has none. An older run never stands in for it. */
export function resultsOf(run: Run): Results {
  if (run.record().origin === 'script') {
    throw new ExplainedError({
      problem: `${run.id} holds what benchmark.py left.`,
      remedy: `Read it in ${run.path()}, or give its results.json to \`calibrate decide\`.`,
    });
  }
  const results = run.results();
  if (results) return results;
  const causes = run.status().causes.map(describeCause);
  throw new ExplainedError({
    problem: [`${run.id} is ${run.state()} and has no results.`, ...causes].join(' '),
    remedy: '`calibrate history` lists the other runs.',
  });
}
