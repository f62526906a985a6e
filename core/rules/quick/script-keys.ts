import { CONTROL } from '../../evidence/controls.ts';
import { armsOf } from '../../plan.ts';
import type { Results } from '../../results.ts';
import { deltas } from './judge.ts';

/** A quick run under the keys and file names of `benchmark.py`, whose users have tools that read them. */
export function scriptKeys({ plan, pre_run, controls, trials }: Results<{ criterion: string }>) {
  const holds = (name: string) => controls.some((control) => control.name === name && control.holds);
  const runs = trials.map(({ label, arm, set_aside: _, measures: __, ...values }) => {
    const effort = armsOf(plan).find(({ name }) => name === arm)?.effort ?? null;
    return {
      label,
      arm,
      effort,
      ...values,
      pass_fail_source: 'the visible and hidden tests, run by the grader',
    };
  });
  const [baseline, candidate] = trials;
  return {
    keys: {
      model: plan.baseline.model,
      criterion: plan.terms.criterion,
      pre_artifacts: pre_run.pre_artifacts,
      pre_artifacts_unchanged: holds(CONTROL.unchanged),
      workspace_hashes: Object.fromEntries(
        trials.map(({ label, workspace_hash }) => [label, workspace_hash]),
      ),
      identical_starting_workspaces: holds(CONTROL.identicalStarts),
      fresh_sessions: holds(CONTROL.freshSessions),
      script_graded: holds(CONTROL.scriptGraded),
      runs: Object.fromEntries(runs.map((run) => [run.label, run])),
      observed_deltas: baseline && candidate ? deltas(baseline, candidate) : null,
    },
    files: Object.fromEntries(runs.map((run) => [`${run.label}.json`, { format: 1, ...run }])),
  };
}
