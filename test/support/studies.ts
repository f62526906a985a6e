import type { Preflight, Results } from '../../core/evidence/results.ts';
import type { Arm } from '../../core/experiment/arm.ts';
import { armsOf, Limits, type Plan } from '../../core/experiment/plan.ts';
import type { PastRun, Rule } from '../../core/rules/rule.ts';
import { study } from '../../core/rules/study/rule.ts';
import { DEFAULTS, StudyOptions, type StudyPlan } from '../../core/rules/study/terms.ts';
import type { SetAsideAttempt, TrialResult, TrialSpec } from '../../core/run/trial.ts';
import type { Verdict } from '../../core/run/verdict.ts';

export type Draft = Omit<Plan, 'terms'>;
/** How a trial differs from the usual one, which passes in 6 calls and costs 100 at high, else 70. */
export type World = (trial: TrialSpec) => Partial<TrialResult>;

export function armAt(effort: NonNullable<Arm['effort']>, changes: Partial<Arm> = {}): Arm {
  return { name: effort, model: 'claude-fable-5-1', effort, claude_md: null, settings: null, ...changes };
}

export function tasksNamed(count: number): Plan['tasks'] {
  return Array.from({ length: count }, (_, n) => ({
    name: `task${n}`,
    hash: `hash${n}`,
    graded: true,
    catches_cheats: true,
    breaks: [],
  }));
}

export function draftOf(changes: Partial<Draft> = {}): Draft {
  return {
    format: 1,
    run_id: 'run-1',
    experiment: 'study',
    experiment_hash: 'hash',
    rule: 'study',
    rehearsal: false,
    client_version: '2.1.358',
    registered_at: '2026-12-01T00:00:00.000Z',
    seed: 'seed',
    baseline: armAt('high'),
    candidates: [armAt('medium')],
    tasks: tasksNamed(10),
    limits: Limits.parse({}),
    ...changes,
  };
}

export interface Setting {
  format?: 1 | 2;
  options?: Partial<StudyOptions>;
  cites?: Results;
  past?: PastRun[];
  /** Where the client would apply something else than an arm says. */
  applied?: Preflight['applied'];
}

function asWritten(draft: Draft): Preflight['applied'] {
  return Object.fromEntries(armsOf(draft).map(({ name, model, effort }) => [name, { model, effort }]));
}

export function registerStudy(
  changes: Partial<Draft> = {},
  { format = 1, options = {}, cites, past = [], applied }: Setting = {},
): StudyPlan {
  const limits = Limits.parse(format === 2 ? { max_pairs: DEFAULTS[2].max_pairs } : {});
  const draft = draftOf({ limits, ...changes });
  const registration = {
    draft,
    options: { ...DEFAULTS[format].options, ...StudyOptions.parse(options) },
    files: {},
    cites: cites ?? null,
  };
  return {
    ...draft,
    terms: study.register({
      ...registration,
      applied: { ...asWritten(draft), ...applied },
      pastRuns: () => past,
    }),
  };
}

export function resultOf(trial: TrialSpec, changes: Partial<TrialResult> = {}): TrialResult {
  return {
    number: trial.number,
    label: trial.label,
    pair: trial.pair,
    arm: trial.arm,
    task: trial.task,
    passed: true,
    reason: null,
    tests_unchanged: true,
    checker_returncode: 0,
    turns: 6,
    model_calls: 6,
    total_tokens: 1000,
    cost_estimate_usd: trial.arm === 'high' ? 100 : 70,
    wall_clock_minutes: 1,
    session_id: trial.label,
    models_used: [],
    client_version: '2.1.358',
    cli_success: true,
    timed_out: false,
    workspace_hash: 'tree',
    set_aside: [],
    measures: {},
    ...changes,
  };
}

export function voidAfter(model_calls: number): SetAsideAttempt {
  const unknown = { turns: null, total_tokens: null, cost_estimate_usd: null, wall_clock_minutes: null };
  const client = { session_id: null, models_used: [], client_version: null };
  return { attempt: 1, outcome: 'void', reason: 'HTTP 529', model_calls, ...unknown, ...client };
}

/** Drives a rule to its verdict. `between` sees each state on its way to the next step. */
export function play<Terms, State>(
  rule: Rule<unknown, Terms, State>,
  plan: Plan<Terms>,
  world: World = () => ({}),
  between: (state: State) => State = (state) => state,
): { verdict: Verdict; trials: TrialResult[] } {
  const trials: TrialResult[] = [];
  let step = rule.start(plan);
  while (!('verdict' in step)) {
    const results = step.trials.map((trial) => resultOf(trial, world(trial)));
    trials.push(...results);
    step = rule.advance(plan, between(step.state), results);
  }
  return { verdict: step.verdict, trials };
}

/** The `results.json` of a run in this world. */
export function finish<Terms, State>(
  rule: Rule<unknown, Terms, State>,
  plan: Plan<Terms>,
  world?: World,
): Results<Terms> {
  const { verdict, trials } = play(rule, plan, world);
  return {
    format: 1,
    run_id: plan.run_id,
    rehearsal: plan.rehearsal,
    machine: 'imac',
    finished_at: plan.registered_at,
    credits_enabled_knowingly: false,
    plan,
    preflight: {
      plan_tier: 'Max plan',
      fable_access: 'included_subscription',
      usage_credits_enabled_for_project: false,
      known_metered_override_detected: false,
      billing_setup_requested_by_project: false,
      platform: 'linux',
      python_version: null,
      claude_version_from_command: plan.client_version,
      authenticated: true,
      attestation: null,
      passed_through_variables: [],
      applied: asWritten(plan),
      sandbox_proved: true,
    },
    pre_run: {
      pre_artifacts: {
        attestation_sha256: null,
        preregistration_sha256: '',
        snapshotted_before_first_model_call: true,
        three_breaks_present_before_first_model_call: true,
        decision_rule_present_before_first_model_call: true,
      },
      starting_workspace_hashes: {},
      identical_starting_workspaces: true,
      both_starting_checks_failed: true,
      task_workspace_hashes: {},
    },
    controls: [],
    trials,
    unfinished: [],
    cost_estimate_usd: 0,
    files: {},
    verdict,
    decision: verdict.decision,
  };
}

export function asPast(results: Results): PastRun {
  return { plan: results.plan, spent: true, trials: results.trials, verdict: results.verdict };
}

/** A world in which `arm` does `changes` in the pairs that `when` picks. */
export function where(arm: string, when: (pair: number) => boolean, changes: Partial<TrialResult>): World {
  return (trial) => (trial.arm === arm && when(trial.pair) ? changes : {});
}

export const always = () => true;

/** For each step of a run, what `ahead` promised and what the rule then asked for. */
export function promisedAndAsked<Terms, State>(
  rule: Rule<unknown, Terms, State>,
  plan: Plan<Terms>,
  count: number,
  world: World = () => ({}),
): { promised: TrialSpec[]; asked: TrialSpec[] }[] {
  const steps: { trials: TrialSpec[]; promised: TrialSpec[] }[] = [];
  for (let step = rule.start(plan); 'trials' in step;) {
    const { trials, state } = step;
    steps.push({ trials, promised: rule.ahead?.(plan, state, count) ?? [] });
    step = rule.advance(
      plan,
      state,
      trials.map((trial) => resultOf(trial, world(trial))),
    );
  }
  return steps.map(({ promised }, index) => ({
    promised,
    asked: steps
      .slice(index + 1)
      .flatMap(({ trials }) => trials)
      .slice(0, count),
  }));
}
