import { agentOf, agentTitle, byAgent, DEFAULT_AGENT } from '../experiment/agents.ts';
import { Arm } from '../experiment/arm.ts';
import { armsOf, clientVersionOf, describeClients, namesClients, type Plan } from '../experiment/plan.ts';
import type { TrialResult } from '../run/trial.ts';
import { plural } from '../text.ts';
import type { Control, Results } from './results.ts';
import {
  isKnownToIncludeFable,
  isOnEveryPlan,
  lacksFable,
  NOT_INCLUDED,
  recognisePlanTier,
} from './subscription.ts';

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

const KEY_CONTROL = 'API key by choice, no other route';
const routeControl = ({ metered }: Pick<Plan, 'metered'>) => (metered ? KEY_CONTROL : CONTROL.subscription);

/** The names of the controls that a run of this plan must record. */
export function controlNames(plan: Plan): string[] {
  return Object.values(CONTROL).map((name) => (name === CONTROL.subscription ? routeControl(plan) : name));
}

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
  const startOfPair = new Map(trials.map(({ pair, workspace_hash }) => [pair, workspace_hash]));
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
      routeControl(plan),
      plan.rehearsal ? [] : routeFaults({ plan, preflight, trials }),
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
          // Another member's machine may build another tree, but the same for a whole pair.
          ({ label, task, pair, member, workspace_hash: hash }) =>
            member
              ? hash !== startOfPair.get(pair)
              : hash !== pre_run.task_workspace_hashes[task] ||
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
        (trial) => trial.client_version !== null && trial.client_version !== clientVersionOf(plan, trial.arm),
        'ran on another version',
      ),
      `${namesClients(plan) ? 'one for each arm: ' : ''}${describeClients(plan)}`,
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
  | 'metered'
>;

/** Why the evidence does not show that the route which the plan registered is the one that paid. */
function routeFaults({ plan, preflight, trials }: Omit<Evidence, 'pre_run'>): string[] {
  if (plan.metered) return keyFaults(preflight);
  return byAgent(armsOf(plan)).flatMap((arms) =>
    agentOf(arms[0]) === DEFAULT_AGENT
      ? attestedFaults(arms, preflight, trials)
      : reportedFaults(arms[0], preflight),
  );
}

function reportedFaults(arm: Arm, preflight: Results['preflight']): string[] {
  return faultsAmong([
    [preflight.authenticated, 'the client was not signed in'],
    [!preflight.known_metered_override_detected && !preflight.metered, 'a metered route was set'],
    [
      preflight.reported_plans?.some(({ agent }) => agent === agentOf(arm)) === true,
      `${agentTitle(arm)} reported no plan`,
    ],
  ]);
}

function attestedFaults(arms: Arm[], preflight: Results['preflight'], trials: TrialResult[]): string[] {
  if (preflight.fable_access !== NOT_INCLUDED) return accessFaults(preflight);
  const models = new Set(
    arms.flatMap(({ name, model }) => [
      preflight.applied[name]?.model ?? model,
      ...trials.filter(({ arm }) => arm === name).flatMap(({ models_used }) => models_used),
    ]),
  );
  return [
    ...accessFaults(preflight, NOT_INCLUDED),
    ...[...models]
      .filter((model) => !isOnEveryPlan(model))
      .map((model) => `the plan does not include ${model}`),
  ];
}

function keyFaults(preflight: Access): string[] {
  const { plan_tier, fable_access, attestation } = preflight;
  return faultsAmong([
    [preflight.metered === true && preflight.billing_setup_requested_by_project, 'the key was not asked for'],
    [preflight.authenticated, 'the client did not show the key'],
    [!preflight.known_metered_override_detected, 'another metered route was set'],
    [(plan_tier ?? fable_access ?? attestation) === null, 'a subscription is recorded too'],
  ]);
}

const faultsAmong = (checks: [boolean, string][]) =>
  checks.filter(([holds]) => !holds).map(([, fault]) => fault);

/** By default for a subscription that includes Fable. */
export function accessFaults(preflight: Access, access = 'included_subscription'): string[] {
  const { attestation, plan_tier: tier } = preflight;
  const isPlan = tier !== null && recognisePlanTier(tier) === tier && attestation?.['plan_tier'] === tier;
  return faultsAmong([
    [preflight.authenticated, 'the client was not signed in'],
    [!preflight.known_metered_override_detected, 'a metered route was set'],
    [!preflight.billing_setup_requested_by_project && !preflight.metered, 'billing was requested'],
    [
      [preflight, attestation].every((record) => record?.['usage_credits_enabled_for_project'] === false),
      'usage credits were not attested to be off',
    ],
    [
      [preflight, attestation].every((record) => record?.['fable_access'] === access),
      'access was not attested to be included',
    ],
    [
      isPlan && !(access === NOT_INCLUDED ? isKnownToIncludeFable(tier) : lacksFable(tier)),
      'the plan tier is not one that includes access',
    ],
    [attestation?.['subscription_login_confirmed'] === true, 'the login was not confirmed'],
  ]);
}

function control(name: string, faults: string[], evidence: string): Control {
  const more = faults.length > 5 ? ` and ${faults.length - 5} more` : '';
  return {
    name,
    holds: faults.length === 0,
    detail: faults.length === 0 ? evidence : faults.slice(0, 5).join('; ') + more,
  };
}
