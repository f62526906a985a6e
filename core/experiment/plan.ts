import * as z from 'zod';
import { Arm } from './arm.ts';
import { Limits } from './limits.ts';

/** Where a task's prompt came from. `written` is by the task's author. */
export const PromptKind = z.enum(['session', 'commit-message', 'model-written', 'failing-tests', 'written']);
export type PromptKind = z.infer<typeof PromptKind>;

/** How much of the rest of the suite a trial must pass, beside its task's own tests. */
export const OtherTests = z.enum(['all', 'related', 'none']);
export type OtherTests = z.infer<typeof OtherTests>;

export const PlannedTask = z.object({
  name: z.string(),
  hash: z.string(),
  /** False for a workspace that a rule talks about, which has no break and no tests. */
  graded: z.boolean(),
  allow_local_ports: z.literal(true).optional(),
  /** These two are absent from a task of format 1. */
  subject: z.string().optional(),
  prompt_kind: PromptKind.optional(),
  /** Whether some of its tests are hidden or held back. This and the next are absent from older plans. */
  catches_cheats: z.boolean().optional(),
  other_tests: OtherTests.optional(),
  /** `from` and `to` are null where the break is a patch. */
  breaks: z.array(
    z.object({
      file: z.string(),
      from: z.string().nullable(),
      to: z.string().nullable(),
      fails: z.array(z.string()),
    }),
  ),
});
export type PlannedTask = z.infer<typeof PlannedTask>;

/** Everything that is fixed before the first model call. */
const PlanKeys = z.object({
  format: z.literal([1, 2]),
  run_id: z.string(),
  experiment: z.string(),
  experiment_hash: z.string(),
  rule: z.string(),
  rehearsal: z.boolean(),
  /** That of every arm which names no other. */
  client_version: z.string(),
  /** Set when an API key pays for the trials. */
  metered: z.literal(true).optional(),
  /** The id of the study that this run is a member of. */
  shared: z.string().optional(),
  registered_at: z.iso.datetime(),
  seed: z.string(),
  baseline: Arm,
  candidates: z.tuple([Arm], Arm),
  tasks: z.array(PlannedTask),
  /** By arm, what the trials of the runs that this one extends called of the set-up. */
  earlier_calls: z.record(z.string(), z.record(z.string(), z.number())).optional(),
  /** The experiment's other tasks, each with the part of the user's set-up that quotes its fix. */
  tasks_left_out: z.array(z.object({ name: z.string(), quoted_by: z.string() })).optional(),
  /** In sentences, each alias that meant another model when the experiment last ran. */
  aliases_moved: z.array(z.string()).optional(),
  limits: Limits,
  /** The rule's own constants, in the shape that the rule gives them. */
  terms: z.unknown(),
  /** The options that its experiment's hash may cover though the file never stated them. */
  assumed_options: z.array(z.record(z.string(), z.unknown())).optional(),
});

/** Format 1 put one of these into the hash of a study, by the format of its file. */
const ASSUMED_IN_FORMAT_1 = [{ format: 2 }, { turn_margin: 1 }];

export const Plan = PlanKeys.transform((plan) =>
  plan.format === 1 && ['study', 'canary'].includes(plan.rule)
    ? { ...plan, assumed_options: ASSUMED_IN_FORMAT_1 }
    : plan,
);
export const PLAN_FORMAT = 2;
export type Plan<Terms = unknown> = Omit<z.infer<typeof PlanKeys>, 'terms'> & { terms: Terms };

export function armsOf({ baseline, candidates }: Pick<Plan, 'baseline' | 'candidates'>): Arm[] {
  return [baseline, ...candidates];
}

type Clients = Pick<Plan, 'rule' | 'client_version' | 'baseline' | 'candidates'>;

/** The version that an arm's trials must run on. Only a ladder may mix them, since it approves nothing. */
export function clientVersionOf(plan: Clients, arm: string): string {
  const own = plan.rule === 'compare' ? armsOf(plan).find(({ name }) => name === arm)?.client : undefined;
  return own ?? plan.client_version;
}

export const namesClients = (plan: Pick<Plan, 'baseline' | 'candidates'>) =>
  armsOf(plan).some(({ client }) => client);

/** The one version, or each arm's where some arm names its own. */
export function describeClients(plan: Clients): string {
  if (!namesClients(plan)) return plan.client_version;
  return armsOf(plan)
    .map(({ name }) => `${clientVersionOf(plan, name)} for ${name}`)
    .join(', ');
}

/** The baseline and the approved candidate, or all arms while none is approved. */
export function decidingArms(
  plan: Pick<Plan, 'baseline' | 'candidates'>,
  approved: string | null | undefined,
): Arm[] {
  return [plan.baseline, ...plan.candidates.filter(({ name }) => name === (approved ?? name))];
}
