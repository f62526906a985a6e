import { describe, expect, test } from 'vitest';
import { explain } from '../../../core/errors.ts';
import { specifyTrial } from '../../../core/rules/index.ts';
import { study } from '../../../core/rules/study/rule.ts';
import { observe } from '../../../core/rules/study/sequence.ts';
import { StudyTerms } from '../../../core/rules/study/terms.ts';
import type { MemberRecord } from '../../../core/run/member.ts';
import type { ServerName } from '../../../core/run/run.ts';
import {
  isOnlyMember,
  isSpent,
  mayStart,
  planToShare,
  requireServer,
  summaryToShare,
  trialToShare,
} from '../../../core/run/shared.ts';
import { asPast, finish, registerStudy, resultOf } from '../../support/studies.ts';

describe("a member's server", () => {
  const team = { address: '127.0.0.1:17233', namespace: 'default' };
  const embedded = { address: null, namespace: 'default' };
  function remedy(server: ServerName, here: ServerName): string | undefined {
    try {
      requireServer({ server, experiment: 'mine' }, here);
      return undefined;
    } catch (error) {
      return explain(error).causes[0]?.remedy;
    }
  }

  test('must be the one that it joined, and the refusal says what to type', () => {
    expect(remedy(team, team)).toBeUndefined();
    expect(remedy(team, embedded)).toMatch(
      /with TEMPORAL_ADDRESS=127.0.0.1:17233,.*`calibrate run mine --moved`/,
    );
    expect(remedy(embedded, team)).toContain('without TEMPORAL_ADDRESS');
    expect(remedy({ ...team, namespace: 'ours' }, team)).toContain('TEMPORAL_NAMESPACE=ours');
  });
});

describe('a study that is neither open nor finished', () => {
  const at = (hour: number) => `2026-12-01T0${hour}:00:00.000Z`;
  const cancelled = { isOpen: false, closedMs: Date.parse(at(3)) };

  test.each([
    ['cancelled while the member was off', { found: cancelled, askedAt: at(1) }, false],
    ['cancelled under its eyes', { found: cancelled, askedAt: at(1), unseenMs: 3000 }, false],
    ['cancelled after a request that it has yet to act on', { found: cancelled, askedAt: at(2) }, false],
    ['cancelled, and then asked for', { found: cancelled, askedAt: at(4) }, true],
    ['replaced by another of its name', { found: { isOpen: true, closedMs: 0 }, askedAt: at(4) }, false],
    ['gone a moment after it was seen', { found: undefined, askedAt: at(1), unseenMs: 3000 }, true],
    ['gone after long enough to be forgotten', { found: undefined, askedAt: at(1), unseenMs: 1e8 }, false],
    ['gone, and asked for', { found: undefined, askedAt: at(4) }, true],
  ])('%s', (_, absence, isStarted) => {
    expect(mayStart({ ...absence, actedOn: at(1) })).toBe(isStarted);
  });
});

test('a memo that cannot be read is no sign that a member is alone', () => {
  expect([undefined, {}].map((memo) => isOnlyMember(memo, 'run-1'))).toEqual([false, false]);
});

test("a study is spent once its members are at caps that add up to the experiment's", () => {
  const plan = registerStudy();
  const fifth: MemberRecord = {
    run_id: 'a',
    name: 'a',
    threshold: 20,
    setup: {},
    spent_usd: 0,
    state: 'cost_cap',
    cap_usd: plan.limits.max_cost_usd / 5,
  };
  const four = [fifth, fifth, fifth, fifth];
  const teams = [[], four, [...four, { ...fifth, state: 'working' as const }], [...four, fifth]];
  expect(teams.map((members) => isSpent(plan, members))).toEqual([false, false, false, true]);
});

describe('what crosses the server', () => {
  const earlier = finish(study, registerStudy({ run_id: 'private-run' }));
  const registered = registerStudy({}, { past: [asPast(earlier)] });
  const plan = { ...registered, terms: { ...registered.terms, stand_ins: ['private-db'] } };

  test("has the threshold of a member's plan, and not its servers or earlier runs", () => {
    expect(plan.terms.tests[0]?.earlier_runs).toEqual(['private-run']);
    expect(JSON.stringify(planToShare(plan))).not.toContain('private');
    expect(StudyTerms.parse(planToShare(plan).terms).tests[0]?.threshold).toBe(40);
  });

  test.each([
    ['private-db', true],
    ['private-mail', undefined],
  ])('names no tool of %s, and the others count the trial as its member does', (server, cut) => {
    const calls = { [`mcp mcp__${server}__query`]: 1 };
    const trial = resultOf(specifyTrial(plan, 1, 'high', 1), { passed: false, calls });
    const sent = trialToShare(plan, trial);
    expect(JSON.stringify(sent)).not.toContain('private');
    expect([observe(sent, registered.terms).cut, observe(trial, plan.terms).cut]).toEqual([cut, cut]);
  });

  test('has the decision and none of its sentences', () => {
    const text = {
      summary: 'private',
      reasons: ['private'],
      warnings: ['private'],
      details: { tasks: 'private' },
    };
    const about = { run_id: 'a', machine: 'imac', experiment: 'mine', rehearsal: false, client_version: '1' };
    const sent = summaryToShare({
      ...earlier.verdict,
      ...text,
      ...about,
      cost_estimate_usd: 1,
      weekly_share: 0.1,
    });
    expect(sent).toMatchObject({ decision: 'USE_MEDIUM', valid: true, approved: 'medium' });
    expect(JSON.stringify(sent)).not.toMatch(/private|weekly/);
  });
});
