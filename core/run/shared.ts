// What the members of a shared study tell each other. None of it is text of a user's or a model's.
import * as z from 'zod';
import { InputError } from '../errors.ts';
import { Name, RunId, Sha256 } from '../names.ts';
import { PublicPlan } from '../rules/rule.ts';
import { StudyTerms } from '../rules/study/terms.ts';
import { dollars, plural } from '../text.ts';
import { MemberRecord } from './member.ts';
import { Capacity, type RunRecord, type RunSummary, type ServerName } from './run.ts';
import { calledServer, SentTrial, withoutText, type TrialResult } from './trial.ts';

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

/** A plan without what is one member's own: the names of its MCP servers and of its earlier runs. */
export function planToShare(plan: PublicPlan): PublicPlan {
  if (plan.rule !== 'study') return plan;
  const { stand_ins: _, tests, ...terms } = StudyTerms.parse(plan.terms);
  return { ...plan, terms: { ...terms, tests: tests.map((test) => ({ ...test, earlier_runs: [] })) } };
}

export function trialToShare(plan: PublicPlan, trial: TrialResult): TrialResult {
  const { calls: _, ...measured } = withoutText(trial);
  const standIns = StudyTerms.safeParse(plan.terms).data?.stand_ins ?? [];
  return {
    ...measured,
    ...(standIns.some((name) => calledServer(trial, name)) && { called_stand_in: true }),
  };
}

/** A verdict's sentences quote tasks and set-ups, and the share of a week is its user's own business. */
export function summaryToShare({ weekly_share: _, ...summary }: RunSummary): RunSummary {
  const reasons = ['`calibrate report` on that machine gives the reasons.'];
  return { ...summary, summary: '', reasons, warnings: [], details: {} };
}

export const describeServer = ({ address, namespace }: ServerName) =>
  address
    ? `the server at ${address}${namespace === 'default' ? '' : ` (namespace ${namespace})`}`
    : 'the embedded server';

/** Throws unless a member's study is on the server `here`. */
export function requireServer(
  { server, experiment }: Pick<RunRecord, 'server' | 'experiment'>,
  here: ServerName,
): void {
  if (!server || (server.address === here.address && server.namespace === here.namespace)) return;
  const namespace = server.namespace === here.namespace ? '' : ` TEMPORAL_NAMESPACE=${server.namespace}`;
  throw new InputError({
    problem: `The shared study ${experiment} is on ${describeServer(server)}, not on ${describeServer(here)}.`,
    remedy: `Repeat the command ${server.address ? `with TEMPORAL_ADDRESS=${server.address}${namespace}` : 'without TEMPORAL_ADDRESS'}, and without --detach. If the server has really moved, run \`calibrate run ${experiment} --moved\` with its new address.`,
  });
}

/** A server keeps a closed workflow for at least this long, so one that is gone sooner was lost. */
const SHORTEST_RETENTION_MS = 3_600_000;

interface Absence {
  /** The server's latest study of that name, if it has any. */
  found: { isOpen: boolean; closedMs: number } | undefined;
  /** When the user last asked for this run, and which request this member last acted on. */
  askedAt: string;
  actedOn?: string | undefined;
  /** At most how long ago this member saw the study open. */
  unseenMs?: number;
}

/** Whether a member may start a study that is neither open nor finished. Somebody may have ended it on purpose. */
export function mayStart({ found, askedAt, actedOn, unseenMs = Infinity }: Absence): boolean {
  if (!found) return askedAt !== actedOn || unseenMs < SHORTEST_RETENTION_MS;
  return !found.isOpen && askedAt !== actedOn && Date.parse(askedAt) > found.closedMs;
}

/** Members whose own caps add up to less than the experiment's are waiting for others to pay the rest. */
export function isSpent({ limits }: PublicPlan, members: MemberRecord[]): boolean {
  const offeredUsd = members.reduce((sum, { cap_usd = Infinity }) => sum + cap_usd, 0);
  return offeredUsd >= limits.max_cost_usd && members.every(({ state }) => state === 'cost_cap');
}

/** What a study's memo holds, which can be read while no member is there to answer a query. */
export const StudyMemo = z.object({
  Terms: SharedTerms,
  /** The run of each member that has agreed to the terms. */
  Members: z.array(z.string()),
});

export function isOnlyMember(memo: unknown, runId: string): boolean {
  return StudyMemo.safeParse(memo).data?.Members.join() === runId;
}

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
