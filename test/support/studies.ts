import type { Preflight, Results } from '../../core/evidence/results.ts';
import type { Arm } from '../../core/experiment/arm.ts';
import { defaultLimits, type Limits } from '../../core/experiment/limits.ts';
import { armsOf, type Plan } from '../../core/experiment/plan.ts';
import { specifyTrial } from '../../core/rules/index.ts';
import { procedureOf } from '../../core/rules/procedures.ts';
import type { Pair, PastRun, Rule } from '../../core/rules/rule.ts';
import { study } from '../../core/rules/study/rule.ts';
import { StudyOptions, StudyTerms, type StudyPlan } from '../../core/rules/study/terms.ts';
import { withoutText, type SetAsideAttempt, type TrialResult, type TrialSpec } from '../../core/run/trial.ts';
import type { Verdict } from '../../core/run/verdict.ts';

export type Draft = Omit<Plan, 'terms'>;
/** How a trial differs from the usual one, which passes in 6 calls and costs 100 at high, else 70. */
export type World = (trial: TrialSpec) => Partial<TrialResult>;

export const limitsWith = (stated: Partial<Limits>): Limits => ({ ...defaultLimits('study'), ...stated });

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
    format: 2,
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
    limits: limitsWith({}),
    ...changes,
  };
}

export interface Setting {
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
  { options = {}, cites, past = [], applied }: Setting = {},
): StudyPlan {
  const draft = draftOf(changes);
  const registration = {
    draft,
    options: StudyOptions.parse(options),
    files: {},
    earlier: cites ?? null,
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

/** Drives a rule to its verdict. `between` sees each state on its way to the next pair. */
export function play<Terms>(
  rule: Rule<unknown, Terms>,
  whole: Plan<Terms>,
  world: World = () => ({}),
  between: (state: unknown) => unknown = (state) => state,
): { verdict: Verdict; trials: TrialResult[] } {
  const { procedure, plan } = procedureOf(whole);
  const trials: TrialResult[] = [];
  for (let state = procedure.start(plan); ;) {
    const [due] = procedure.pairsDue(plan, state);
    if (!due) return { verdict: rule.verdict(whole, trials)!, trials };
    const specs = due.arms.map((arm, index) =>
      specifyTrial(whole, due.number, arm, trials.length + index + 1),
    );
    const results = specs.map((trial) => resultOf(trial, world(trial)));
    trials.push(...results);
    state = procedure.fold(plan, between(state), results.map(withoutText));
  }
}

/** A study as the first release registered it, with these of today's terms too. */
export function withFirstTerms(plan: StudyPlan, kept: Partial<StudyTerms> = {}): StudyPlan {
  const later = [
    'solved_margin',
    'never_dearer',
    'min_baseline_pass_rate',
    'allows_for_cuts',
    'cost_scale',
    'worthwhile_saving',
  ];
  const stored = Object.fromEntries(Object.entries(plan.terms).filter(([key]) => !later.includes(key)));
  return {
    ...plan,
    terms: StudyTerms.parse({
      ...stored,
      turn_margin: 1,
      max_pairs: Math.min(120, plan.terms.max_pairs),
      ...kept,
    }),
  };
}

/** The `results.json` of a run in this world. */
export function finish<Terms>(rule: Rule<unknown, Terms>, plan: Plan<Terms>, world?: World): Results<Terms> {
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

/** Before each pair of a run: the next few that were due, and those that then came. */
export function promisedAndAsked<Terms>(
  rule: Rule<unknown, Terms>,
  whole: Plan<Terms>,
  count: number,
  world?: World,
) {
  const { procedure, plan } = procedureOf(whole);
  const promises: Pair[][] = [];
  play(rule, whole, world, (state) => {
    promises.push([...procedure.pairsDue(plan, state)].slice(0, count));
    return state;
  });
  return promises.map((promised, index) => ({
    promised,
    asked: promises.slice(index, index + count).map(([pair]) => pair),
  }));
}
