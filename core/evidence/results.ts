import * as z from 'zod';
import { Plan } from '../experiment/plan.ts';
import { MemberRecord } from '../run/member.ts';
import { SetAsideAttempt, TrialResult } from '../run/trial.ts';
import { Verdict } from '../run/verdict.ts';

/** A condition for trusting the trials, as measured. One that does not hold voids the verdict. */
export const Control = z.object({ name: z.string(), holds: z.boolean(), detail: z.string() });
export type Control = z.infer<typeof Control>;

/** What the attest gate found. A rehearsal has no attestation, and nor has a metered run. */
export const Preflight = z.object({
  plan_tier: z.string().nullable(),
  fable_access: z.string().nullable(),
  usage_credits_enabled_for_project: z.boolean().nullable(),
  known_metered_override_detected: z.boolean(),
  billing_setup_requested_by_project: z.boolean(),
  /** Set when every arm's client showed the stored API key as its only route. */
  metered: z.literal(true).optional(),
  platform: z.string(),
  python_version: z.string().nullable(),
  claude_version_from_command: z.string(),
  authenticated: z.boolean(),
  attestation: z.record(z.string(), z.unknown()).nullable(),
  /** What each agent that needs no attestation said of the plan that it was signed in to. */
  reported_plans: z
    .array(z.object({ agent: z.string(), plan: z.string(), has_credits: z.boolean() }))
    .optional(),
  passed_through_variables: z.array(z.string()),
  /** By arm: what the client said it would apply, and the effort seen on the wire. */
  applied: z.record(z.string(), z.object({ model: z.string(), effort: z.string().nullable() })),
  sandbox_proved: z.boolean(),
});
export type Preflight = z.infer<typeof Preflight>;

/** `pre-run-evidence.json`: what was measured before the first model call. */
export const PreRunEvidence = z.object({
  format: z.literal(1),
  preflight: Preflight,
  pre_artifacts: z.object({
    attestation_sha256: z.string().nullable(),
    preregistration_sha256: z.string(),
    snapshotted_before_first_model_call: z.boolean(),
    three_breaks_present_before_first_model_call: z.boolean(),
    decision_rule_present_before_first_model_call: z.boolean(),
  }),
  /** By the label of each of the first trials. */
  starting_workspace_hashes: z.record(z.string(), z.string()),
  identical_starting_workspaces: z.boolean(),
  both_starting_checks_failed: z.boolean(),
  /** The broken start of each task, which every workspace must equal. */
  task_workspace_hashes: z.record(z.string(), z.string()),
});
export type PreRunEvidence = z.infer<typeof PreRunEvidence>;

/** `results.json`. A rule may publish further keys beside these. */
export const Results = z.object({
  format: z.literal(1),
  run_id: z.string(),
  rehearsal: z.boolean(),
  machine: z.string(),
  finished_at: z.iso.datetime(),
  credits_enabled_knowingly: z.boolean(),
  plan: Plan,
  preflight: Preflight,
  pre_run: PreRunEvidence.omit({ format: true, preflight: true }),
  controls: z.array(Control),
  trials: z.array(TrialResult),
  /** The attempts of a trial that never came to count. */
  unfinished: z.array(SetAsideAttempt.extend({ label: z.string() })),
  /** Trials that were under way, or done ahead of their turn, when the rule ended. They count for nothing here. */
  surplus: z.array(TrialResult).optional(),
  /** All that the run spent, attempts that were set aside included. */
  cost_estimate_usd: z.number().nonnegative(),
  /** The share of the user's weekly allowance that this was, from 0 to 1, where their trials have shown it. */
  weekly_share: z.number().optional(),
  /** Of a shared study. The trials of the others are among `trials`, each with its `member`. */
  members: z.array(MemberRecord).optional(),
  /** SHA-256 of each evidence file, by its path in the run's folder. */
  files: z.record(z.string(), z.string()),
  verdict: Verdict,
  decision: z.string(),
});
export type Results<Terms = unknown> = Omit<z.infer<typeof Results>, 'plan'> & { plan: Plan<Terms> };

/** The subscriptions that pay, in words. */
export function describePlans({ plan_tier, reported_plans = [] }: Preflight): string {
  const reported = reported_plans.map(({ agent, plan }) => `${plan}, as ${agent} reports`);
  return [plan_tier ?? [], reported].flat().join('; ') || 'none needed';
}
