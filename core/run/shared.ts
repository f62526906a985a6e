// What the members of a shared study tell each other. None of it is text of a user's or a model's.
import * as z from 'zod';
import { Name, RunId, Sha256 } from '../names.ts';
import { PublicPlan } from '../rules/rule.ts';
import { StudyTerms } from '../rules/study/terms.ts';
import { dollars, plural } from '../text.ts';
import { MemberRecord } from './member.ts';
import { Capacity } from './run.ts';
import { SentTrial, type TrialResult } from './trial.ts';

/** What every member must agree on. The first to ask proposes it. */
export const SharedTerms = z.object({
  id: RunId,
  experiment: Name,
  hash: Sha256,
  /** The start of each task's hash, by name, so that a member can be told which of its own differ. */
  tasks: z.record(z.string(), z.string()),
  release: z.string(),
  client_version: z.string(),
  applied: z.record(z.string(), z.object({ model: z.string(), effort: z.string().nullable() })),
  plan: PublicPlan,
  mac: Sha256,
});
export type SharedTerms = z.infer<typeof SharedTerms>;

/** A study so far, or at its end. Its trials are those that have counted, in order. */
export const Ledger = z.object({ id: RunId, members: z.array(MemberRecord), trials: z.array(SentTrial) });
export type Ledger = z.infer<typeof Ledger>;

/** A member's offer to take part, with all that it holds. A study that has lost its history is rebuilt from these. */
export const Joining = z.object({
  id: RunId,
  member: MemberRecord,
  jobs: Capacity.shape.jobs,
  wait_ms: z.number().min(1),
  known: Ledger,
  uncounted: z.array(SentTrial),
  ungraded: z.array(z.number()),
});
export type Joining = z.infer<typeof Joining>;

export const sharedQueue = (release: string, experiment: string) => `shared-${release}-${experiment}`;

/** A study takes the highest threshold among its members. A ladder has none. */
export function withMembersThreshold<Planned extends PublicPlan>(
  plan: Planned,
  members: Pick<MemberRecord, 'threshold'>[],
): Planned {
  if (plan.rule !== 'study') return plan;
  const terms = StudyTerms.parse(plan.terms);
  const tests = terms.tests.map((test) => ({
    ...test,
    threshold: Math.max(test.threshold, ...members.map(({ threshold }) => threshold)),
  }));
  return { ...plan, terms: { ...terms, tests } };
}

/** Each member with its part of the counted trials. One whose name another has is told apart by its run. */
export function sharesOf(members: MemberRecord[], trials: TrialResult[], ownRunId = '') {
  return members.map((member) => {
    const own = trials.filter((trial) => (trial.member ?? ownRunId) === member.run_id);
    const isShared = members.some((other) => other !== member && other.name === member.name);
    const name = isShared ? `${member.name}-${member.run_id.slice(-4)}` : member.name;
    return { ...member, name, trials: own, pairs: new Set(own.map(({ pair }) => pair)).size };
  });
}

export function describeMember({
  name,
  pairs,
  spent_usd,
  state,
}: Pick<MemberRecord, 'name' | 'spent_usd'> & {
  pairs: number;
  state: MemberRecord['state'] | undefined;
}): string {
  return `${name}: ${plural(pairs, 'pair')}, ${dollars(spent_usd)} paid${state ? `, ${state === 'cost_cap' ? 'at its cap' : state.replace('_', ' ')}` : ''}`;
}
