import {
  ActivityFailure,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  setHandler,
  sleep,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import { procedureOf } from '../../core/rules/procedures.ts';
import type { MemberRecord } from '../../core/run/member.ts';
import {
  describeMember,
  isSpent,
  Joining,
  SharedTerms,
  sharesOf,
  StudyMemo,
  withMembersThreshold,
  type Ledger,
} from '../../core/run/shared.ts';
import type { SentTrial } from '../../core/run/trial.ts';
import { plural } from '../../core/text.ts';
import { checkedInput } from '../input.ts';
import { createUiDetails } from '../ui.ts';
import { Scheduler, type Holder, type Member } from './scheduler.ts';

/** From a member that has agreed to the terms, and may take long to get ready. */
const agreeSignal = defineSignal<[string]>('agree');
const joinSignal = defineSignal<[unknown]>('join');
const leaveSignal = defineSignal<[string]>('leave');
/** The members, and the counted trials from that index on. */
const ledgerQuery = defineQuery<Ledger, [{ from: number }]>('ledger');

/** Members that are awake have found a study again by then. */
const RETURN_MS = 20_000;

/** What one execution hands to the next, when its history has grown long. */
interface Carried {
  records: MemberRecord[];
  members: Member[];
  holders: [number, Holder][];
  trials: SentTrial[];
}

/**
 * One study for all the machines that join it. Any of them serves this workflow, so it outlives each. They sign and check
 * the trials themselves, and each judges what has counted from its own copy.
 */
export async function sharedStudy(input: SharedTerms, earlier?: Carried | 'lost'): Promise<Ledger> {
  const carried = earlier === 'lost' ? undefined : earlier;
  const terms = checkedInput(SharedTerms, input);
  const details = createUiDetails(`${terms.experiment}, shared`);
  const records = new Map(carried?.records.map((record) => [record.run_id, record]));
  const planNow = () => withMembersThreshold(terms.plan, [...records.values()]);
  const { procedure, plan } = procedureOf(planNow());
  const scheduler = new Scheduler(
    { plan, state: procedure.start(plan), uncounted: carried?.trials ?? [] },
    details,
  );
  for (const member of carried?.members ?? []) scheduler.members.set(member.runId, member);
  for (const [pair, holder] of carried?.holders ?? []) scheduler.holders.set(pair, holder);

  const members = () =>
    [...records.values()].map((record) => asRecorded(record, scheduler.members.get(record.run_id)));
  const ledger = (from = 0) => ({ id: terms.id, members: members(), trials: scheduler.counted.slice(from) });
  /** Those that were at work when the server lost the study, and are not back yet. */
  const expected = new Set<string>();
  let patienceMs = 0;
  const listMembers = (...runIds: string[]) => {
    const listed = StudyMemo.safeParse(workflowInfo().memo).data?.Members ?? [];
    upsertMemo({ Members: [...new Set([...listed, ...records.keys(), ...runIds])] });
  };
  listMembers();
  setHandler(agreeSignal, (runId) => listMembers(runId));
  setHandler(ledgerQuery, ({ from }) => ledger(from));
  setHandler(leaveSignal, (runId) => scheduler.leave(runId));
  setHandler(joinSignal, (given) => {
    const joining = Joining.safeParse(given).data;
    // A threshold that came after the verdict would reopen a study that its members have seen the end of.
    if (joining?.id !== terms.id || !scheduler.countFinishedPairs()) return;
    const { member, known, jobs, wait_ms } = joining;
    const highest = Math.max(...[...records.values()].map(({ threshold }) => threshold));
    for (const other of known.members.filter(({ run_id }) => !records.has(run_id))) {
      records.set(other.run_id, { ...other, state: 'left' });
      if (other.state === 'working') expected.add(other.run_id);
    }
    expected.delete(member.run_id);
    patienceMs ||= wait_ms;
    records.set(member.run_id, member);
    listMembers();
    if ([...records.values()].some(({ threshold }) => threshold > highest)) scheduler.recount(planNow());
    const joined = {
      name: member.name,
      runId: member.run_id,
      jobs,
      spentUsd: member.spent_usd,
      capUsd: member.cap_usd,
      patienceMs: wait_ms,
    };
    scheduler.join(joined, [...known.trials, ...joining.uncounted], joining.ungraded);
  });

  if (!carried) {
    // They may hold trials that the first one back has not seen, which it would pay for again.
    await condition(() => patienceMs > 0);
    // One that had only just joined does not know of the others.
    if (earlier === 'lost') await sleep(Math.min(patienceMs, RETURN_MS));
    await condition(() => expected.size === 0, patienceMs, {
      summary: 'waiting for the members to come back',
    });
  }
  const ending = await scheduler.run(() => {
    const shares = sharesOf(members(), scheduler.counted);
    details.show('Members', shares.map(describeMember).join('; '));
    return isSpent(plan, shares);
  });
  if (ending === 'long_history') {
    const trials = [...scheduler.counted, ...scheduler.position().uncounted];
    const present = [...scheduler.members.values()].filter(
      ({ stopped }) => !(stopped instanceof ActivityFailure),
    );
    return continueAsNew<typeof sharedStudy>(terms, {
      records: members(),
      members: present,
      holders: [...scheduler.holders],
      trials,
    });
  }
  details.end('Ended', `after ${plural(new Set(scheduler.counted.map(({ pair }) => pair)).size, 'pair')}`);
  return ledger();
}

function asRecorded(record: MemberRecord, member: Member | undefined): MemberRecord {
  if (!member) return record;
  const { stopped, waitsUntilMs = 0, spentUsd } = member;
  const state =
    stopped instanceof ActivityFailure
      ? 'parked'
      : (stopped ?? (waitsUntilMs > Date.now() ? 'waiting' : 'working'));
  return { ...record, spent_usd: spentUsd, state };
}
