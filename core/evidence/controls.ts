import { PLAN_TIERS } from '../claude/attestation.ts';
import { armsOf } from '../experiment/plan.ts';
import type { TrialResult } from '../run/trial.ts';
import { plural } from '../text.ts';
import type { Control, Results } from './results.ts';

export const CONTROL = {
  unchanged: 'Pre-run evidence unchanged',
  registeredFirst: 'Breaks and rule registered before the first model call',
  subscription: 'Subscription login, no metered route',
  sandbox: 'Sandbox proved',
  identicalStarts: 'Identical starting workspaces, with failing checks',
  freshSessions: 'Fresh sessions',
  oneClient: 'One client version',
  scriptGraded: 'Graded by script',
  possibleValues: 'Possible measurements',
} as const;

export type Evidence = Pick<Results, 'plan' | 'preflight' | 'pre_run' | 'trials'>;

/** The one control that takes the disk to measure. */
export function unchangedControl(changedFiles: string[], fileCount: number): Control {
  const faults = changedFiles.map((file) => `${file} changed after it was registered`);
  return control(CONTROL.unchanged, faults, `${plural(fileCount, 'file')} hashed again`);
}

/** The controls that follow from the recorded values. */
export function measureControls({ plan, preflight, pre_run, trials }: Evidence): Control[] {
  const where = (isFault: (trial: TrialResult) => boolean, fault: string) =>
    trials.filter(isFault).map(({ label }) => `${label} ${fault}`);
  const unless = (holds: boolean, fault: string) => (holds ? [] : [fault]);
  const registered = pre_run.pre_artifacts;
  const sessions = new Map(trials.map((trial) => [trial.session_id, trial]));
  const graded = new Set(plan.tasks.filter((task) => task.graded).map(({ name }) => name));

  return [
    control(
      CONTROL.registeredFirst,
      [
        ...unless(registered.snapshotted_before_first_model_call, 'the snapshots came late'),
        ...unless(registered.three_breaks_present_before_first_model_call, 'a break was not registered'),
        ...unless(registered.decision_rule_present_before_first_model_call, 'the rule was not registered'),
        ...armsOf(plan)
          .filter(({ name, effort }) => effort !== null && preflight.applied[name]?.effort !== effort)
          .map(({ name }) => `the client applied another effort to ${name} than was registered`),
      ],
      `preregistration ${registered.preregistration_sha256.slice(0, 12)}`,
    ),
    control(
      CONTROL.subscription,
      plan.rehearsal ? [] : accessFaults(preflight),
      plan.rehearsal
        ? 'not needed: a made-up key and a scripted model'
        : 'checked at the start and before each trial',
    ),
    control(
      CONTROL.sandbox,
      unless(preflight.sandbox_proved, 'no proof is recorded'),
      'hidden files, outside writes and the network were out of reach',
    ),
    control(
      CONTROL.identicalStarts,
      [
        ...unless(pre_run.identical_starting_workspaces, 'the first workspaces differed'),
        ...unless(pre_run.both_starting_checks_failed, 'a starting check did not fail'),
        ...where(
          ({ label, task, workspace_hash: hash }) =>
            hash !== pre_run.task_workspace_hashes[task] ||
            hash !== (pre_run.starting_workspace_hashes[label] ?? hash),
          'started from another tree',
        ),
      ],
      `${plural(trials.length, 'workspace')} hashed`,
    ),
    control(
      CONTROL.freshSessions,
      [
        ...where((trial) => trial.passed && !trial.session_id, 'has no session id'),
        ...where(
          (trial) => Boolean(trial.session_id) && sessions.get(trial.session_id) !== trial,
          'shares its session',
        ),
      ],
      plural(sessions.size, 'session id'),
    ),
    control(
      CONTROL.oneClient,
      where(
        (trial) => trial.client_version !== null && trial.client_version !== plan.client_version,
        'ran on another version',
      ),
      plan.client_version,
    ),
    control(
      CONTROL.scriptGraded,
      where(
        (trial) => trial.passed && !earnedPass(trial, graded.has(trial.task)),
        'is marked passed against its own record',
      ),
      "the model's own claim is not read",
    ),
    control(
      CONTROL.possibleValues,
      where(
        (trial) => trial.passed && [trial.turns, trial.model_calls, trial.total_tokens].includes(0),
        'passed without a turn or a token',
      ),
      plural(trials.length, 'trial'),
    ),
  ];
}

function earnedPass(trial: TrialResult, graded: boolean): boolean {
  return (
    trial.cli_success &&
    !trial.timed_out &&
    trial.tests_unchanged &&
    (!graded || trial.checker_returncode === 0)
  );
}

type Access = Pick<
  Results['preflight'],
  | 'authenticated'
  | 'known_metered_override_detected'
  | 'billing_setup_requested_by_project'
  | 'usage_credits_enabled_for_project'
  | 'fable_access'
  | 'plan_tier'
  | 'attestation'
>;

export function accessFaults(preflight: Access): string[] {
  const { attestation } = preflight;
  const checks: [boolean, string][] = [
    [preflight.authenticated, 'the client was not signed in'],
    [!preflight.known_metered_override_detected, 'a metered route was set'],
    [!preflight.billing_setup_requested_by_project, 'billing was requested'],
    [
      [preflight, attestation].every((record) => record?.['usage_credits_enabled_for_project'] === false),
      'usage credits were not attested to be off',
    ],
    [
      [preflight, attestation].every((record) => record?.['fable_access'] === 'included_subscription'),
      'access was not attested to be included',
    ],
    [
      [preflight, attestation].every((record) => PLAN_TIERS.some((tier) => tier === record?.['plan_tier'])),
      'the plan tier is not one that includes access',
    ],
    [attestation?.['subscription_login_confirmed'] === true, 'the login was not confirmed'],
  ];
  return checks.filter(([holds]) => !holds).map(([, fault]) => fault);
}

function control(name: string, faults: string[], evidence: string): Control {
  const more = faults.length > 5 ? ` and ${faults.length - 5} more` : '';
  return {
    name,
    holds: faults.length === 0,
    detail: faults.length === 0 ? evidence : faults.slice(0, 5).join('; ') + more,
  };
}
