import * as z from 'zod';
import { sameModel } from '../experiment/model-names.ts';
import { deltas, objections } from '../rules/quick/judge.ts';
import { accessFaults } from './controls.ts';

const True = z.literal(true);
const Hash = z.string().regex(/^[0-9a-f]{64}$/);

const Run = z.object({
  label: z.string(),
  effort: z.string().nullable(),
  passed: z.boolean(),
  turns: z.number().int().positive(),
  total_tokens: z.number().int().positive(),
  cost_estimate_usd: z.number().nonnegative(),
  wall_clock_minutes: z.number().nonnegative(),
  session_id: z.string().trim().min(1),
  models_used: z.array(z.string()).min(1),
  cli_success: True,
  tests_unchanged: True,
  checker_returncode: z.literal(0),
  pass_fail_source: z.string().regex(/return code|grader/),
  timed_out: z.literal(false),
});

/** The keys of `benchmark.py`, each in the only state that lets a candidate win. */
const Winning = z.object({
  model: z.string(),
  pre_artifacts: z.object({
    preregistration_sha256: Hash,
    snapshotted_before_first_model_call: True,
    three_breaks_present_before_first_model_call: True,
    decision_rule_present_before_first_model_call: True,
  }),
  pre_artifacts_unchanged: True,
  workspace_hashes: z.record(z.string(), Hash),
  identical_starting_workspaces: True,
  fresh_sessions: True,
  script_graded: True,
  runs: z.record(z.string(), Run),
  observed_deltas: z.object({ medium_turn_delta: z.number() }),
});

/** Every route but an API key, or a plan that its client reports, rests on an attestation. */
export const Attested = z.object({ pre_artifacts: z.object({ attestation_sha256: Hash }) });

/** The script knew one route: a subscription that includes Fable. */
const Subscribed = Attested.extend({
  preflight: z.object({
    plan_tier: z.string(),
    fable_access: z.string(),
    usage_credits_enabled_for_project: z.boolean(),
    known_metered_override_detected: z.boolean(),
    billing_setup_requested_by_project: z.boolean(),
    metered: z.undefined().optional(),
    authenticated: z.boolean(),
    attestation: z.record(z.string(), z.unknown()),
  }),
});

/** Why a file of the script's own does not show that route. In this product's files a control judges the route. */
export function scriptRouteObjections(file: unknown): string[] {
  const parsed = Subscribed.safeParse(file, { reportInput: true });
  if (!parsed.success) return parsed.error.issues.map(describeIssue);
  return accessFaults(parsed.data.preflight).map((fault) => `In the preflight, ${fault}.`);
}

export interface ExpectedArm {
  name: string;
  label: string;
  model?: string;
  effort: string | null;
}

export const SCRIPT_ARMS: [ExpectedArm, ExpectedArm] = [
  { name: 'high', label: 'default_high', effort: 'high' },
  { name: 'medium', label: 'lower_medium', effort: 'medium' },
];

/** Every reason why a file's script keys do not show a win for the candidate. */
export function scriptObjections(file: unknown, [baseline, candidate]: [ExpectedArm, ExpectedArm]): string[] {
  const parsed = Winning.safeParse(file, { reportInput: true });
  if (!parsed.success) return parsed.error.issues.map(describeIssue);
  const { model, runs, workspace_hashes, observed_deltas } = parsed.data;
  const [first, second] = [runs[baseline.label], runs[candidate.label]];
  if (!first || !second) return [`runs.${(first ? candidate : baseline).label} is missing.`];

  const { findings } = objections({ arm: baseline.name, ...first }, { arm: candidate.name, ...second });
  const startingHash = workspace_hashes[baseline.label];
  const isArm = (run: z.infer<typeof Run>, arm: ExpectedArm) =>
    run.label === arm.label &&
    run.effort === arm.effort &&
    run.models_used.some((used) => sameModel(used, arm.model ?? model));
  const checks: [boolean, string][] = [
    [first.session_id !== second.session_id, 'The two arms share a session id.'],
    [
      startingHash !== undefined && startingHash === workspace_hashes[candidate.label],
      'The starting hashes do not match.',
    ],
    [isArm(first, baseline) && isArm(second, candidate), 'An arm ran with another label, effort or model.'],
    [
      observed_deltas.medium_turn_delta === deltas(first, second).medium_turn_delta,
      'The turns contradict observed_deltas.',
    ],
  ];
  return [...findings, ...checks.filter(([holds]) => !holds).map(([, fault]) => fault)];
}

export function describeIssue({ path, input }: z.core.$ZodIssue): string {
  const key = path.join('.') || 'The file';
  if (input === undefined || input === null) return `${key} is missing.`;
  return typeof input === 'object'
    ? `${key} is not usable.`
    : `${key} is ${JSON.stringify(input).slice(0, 80)}.`;
}
