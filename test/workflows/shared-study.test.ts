// A shared study on the real server, with stubs for its members' gates.
import { Context } from '@temporalio/activity';
import { describe, inject, test, type TestContext } from 'vitest';
import { failure } from '../../activities/support.ts';
import type { Plan } from '../../core/experiment/plan.ts';
import { DAY_MS } from '../../core/input/date.ts';
import { specifyTrial } from '../../core/rules/index.ts';
import { study } from '../../core/rules/study/rule.ts';
import { isOnlyMember, withMembersThreshold, type Ledger } from '../../core/run/shared.ts';
import { until } from '../support/machine.ts';
import { openStubStudy } from '../support/members.ts';
import { limitsWith, play, registerStudy, resultOf } from '../support/studies.ts';

async function open({ onTestFinished }: TestContext, max_pairs: number, earlier?: 'lost') {
  const plan = registerStudy({ limits: limitsWith({ max_pairs, max_cost_usd: 1e6 }) });
  const study = await openStubStudy(inject('temporalAddress'), plan, earlier);
  onTestFinished(() => study.close());
  return { plan, ...study };
}

const byPair = ({ trials }: Ledger) =>
  trials
    .filter(({ arm }) => arm === 'medium')
    .map(({ member = '', reassigned }) => `${member.split('-')[0]}${reassigned ? ' again' : ''}`);
const pairOf = (plan: Plan, pair: number, member: string) =>
  ['high', 'medium'].map((arm) => resultOf(specifyTrial(plan, pair, arm, 1), { member }));
const untilCancelled = () => Context.current().cancelled;

describe.concurrent('a shared study', () => {
  test('counts pairs in order, each from one member, and takes the highest threshold', async (context) => {
    const { plan, handle, member } = await open(context, 60);
    const [ann, bo] = [await member({ name: 'ann', jobs: 2 }), await member({ name: 'bo', threshold: 40 })];
    await ann.join();
    await bo.join();
    const { trials, members } = await handle.result();
    const alone = play(study, withMembersThreshold(plan, members));
    context.expect(alone.verdict.pairs).toBe(31);
    context
      .expect(trials.map(({ pair, arm }) => [pair, arm]))
      .toEqual(alone.trials.map(({ pair, arm }) => [pair, arm]));
    context.expect(new Set(trials.map(({ pair, member: who }) => `${pair} ${who}`)).size).toBe(31);
    context.expect(ann.ended.length + bo.ended.length).toBeLessThanOrEqual(2 * (31 + 6));
  });

  test('gives the pair of a silent member to another, which is no restart if it never began', async (context) => {
    const { handle, member } = await open(context, 3);
    await (await member({ name: 'ann', waitMs: 1000 }, false)).join();
    await (await member({ name: 'bo' })).join();
    const ledger = await handle.result();
    context.expect(byPair(ledger)).toEqual(['bo', 'bo', 'bo']);
    context.expect(ledger.members.map(({ state }) => state)).toEqual(['silent', 'working']);
  });

  test('counts as a restart the pair of a member that left after its candidate began, and not its late result', async (context) => {
    const { plan, handle, member } = await open(context, 2);
    let [annBegan, boBegan, hasOffered] = [false, false, false];
    const ann = await member({
      name: 'ann',
      work: ({ pair }) => (pair === 1 ? ((annBegan = true), untilCancelled()) : undefined),
    });
    const bo = await member({
      name: 'bo',
      work: () => ((boBegan = true), until(() => hasOffered).then(() => {})),
    });
    await ann.join();
    await until(() => annBegan);
    await ann.leave();
    await bo.join();
    await until(() => boBegan);
    const late = ['high', 'medium'].map((arm) =>
      resultOf(specifyTrial(plan, 1, arm, 1), { member: ann.run_id }),
    );
    await ann.join({ uncounted: late });
    hasOffered = true;
    context.expect(byPair(await handle.result())[0]).toBe('bo again');
  });

  test('goes on without a member that waits for its plan or parks', async (context) => {
    const { handle, member } = await open(context, 4);
    const limit = { outcome: 'waiting', reason: 'The limit.', untilMs: Date.now() + DAY_MS } as const;
    await (await member({ name: 'ann', work: () => limit })).join();
    await (await member({ name: 'bo', work: () => Promise.reject(failure('Parked', [])) })).join();
    await (await member({ name: 'cy' })).join();
    const ledger = await handle.result();
    context.expect(byPair(ledger).map((who) => who.split(' ')[0])).toEqual(['cy', 'cy', 'cy', 'cy']);
    context.expect(ledger.members.map(({ state }) => state)).toEqual(['waiting', 'parked', 'working']);
  });

  test('is rebuilt from what a member holds, the pairs of one who has gone included', async (context) => {
    const { id, plan, handle, member } = await open(context, 3);
    const bo = await member({ name: 'bo' });
    await bo.join({
      known: { id, members: [], trials: pairOf(plan, 1, 'ann-gone') },
      uncounted: pairOf(plan, 3, bo.run_id),
    });
    context.expect(byPair(await handle.result())).toEqual(['ann', 'bo', 'bo']);
    context.expect(bo.ended.map(({ pair }) => pair)).toEqual([2, 2]);
  });

  test('when rebuilt, waits for the members that were at work before it gives their pairs away', async (context) => {
    const { id, plan, handle, member, ledger } = await open(context, 1);
    const [ann, bo] = [await member({ name: 'ann' }), await member({ name: 'bo' })];
    await bo.join({ known: { id, members: [ann.record, bo.record], trials: [] } });
    await ledger();
    await ann.join({ uncounted: pairOf(plan, 1, ann.run_id) });
    context.expect([byPair(await handle.result()), bo.ended]).toEqual([['ann'], []]);
  });

  test('when rebuilt by one who knows of no others, still waits for them', async (context) => {
    const { plan, handle, member, ledger } = await open(context, 1, 'lost');
    const [ann, bo] = [await member({ name: 'ann' }), await member({ name: 'bo' })];
    await bo.join();
    await ledger();
    await ann.join({ uncounted: pairOf(plan, 1, ann.run_id) });
    context.expect([byPair(await handle.result()), bo.ended]).toEqual([['ann'], []]);
  });

  test('waits for others when its members have reached only lower caps of their own', async (context) => {
    const { handle, member, ledger } = await open(context, 3);
    const ann = await member({
      name: 'ann',
      capUsd: 1,
      work: ({ pair }) => (pair > 1 ? { outcome: 'halted', halt: 'cost_cap' } : undefined),
    });
    await ann.join();
    await until(async () => (await ledger()).members[0]?.state === 'cost_cap');
    await (await member({ name: 'bo' })).join();
    context.expect(byPair(await handle.result())).toEqual(['ann', 'bo', 'bo']);
  });

  test('tells in its memo whether a member is the only one, counting one that is still getting ready', async (context) => {
    const { handle, member, ledger } = await open(context, 3);
    const ann = await member({ name: 'ann' }, false);
    const isAlone = async () => (await ledger(), isOnlyMember((await handle.describe()).memo, ann.run_id));
    await ann.join();
    context.expect(await isAlone()).toBe(true);
    await handle.signal('agree', 'bo');
    context.expect(await isAlone()).toBe(false);
    await handle.terminate();
  });

  test('ends when every member has reached its cap', async (context) => {
    const { handle, member } = await open(context, 9);
    await (
      await member({
        name: 'ann',
        work: ({ pair }) => (pair > 1 ? { outcome: 'halted', halt: 'cost_cap' } : undefined),
      })
    ).join();
    context.expect(byPair(await handle.result())).toEqual(['ann']);
  });
});
