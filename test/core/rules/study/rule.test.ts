import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { judge } from '../../../../core/evidence/judge.ts';
import { mostTrials } from '../../../../core/forecast/forecast.ts';
import { addPair, emptyTally, evidenceOf, scoresOf } from '../../../../core/rules/study/evidence.ts';
import { passDifference } from '../../../../core/rules/study/figures.ts';
import { studyProcedure } from '../../../../core/rules/study/procedure.ts';
import { study } from '../../../../core/rules/study/rule.ts';
import type { Sequence } from '../../../../core/rules/study/sequence.ts';
import { TrialSpec } from '../../../../core/run/trial.ts';
import {
  always,
  armAt,
  finish,
  limitsWith,
  play,
  promisedAndAsked,
  registerStudy,
  voidAfter,
  where,
  withFirstTerms,
  type World,
} from '../../../support/studies.ts';

const FAILS = { passed: false };
/** The vectors were worked out for the first terms, under which stored studies still replay. */
const firstStudy = (...args: Parameters<typeof registerStudy>) =>
  withFirstTerms(registerStudy(...args), { min_baseline_pass_rate: 0.3, allows_for_cuts: true });
const plan = firstStudy();
const stored = (state: unknown): unknown => JSON.parse(JSON.stringify(state));

describe('the vectors of the method', () => {
  const twoLossesOneWin: World = ({ arm, pair }) =>
    (arm === 'medium' ? [3, 12] : [7]).includes(pair) ? FAILS : {};
  it.each<[string, World, string, number, number[]]>([
    ['no change', () => ({}), 'switch', 27, [25.7034, 21.4105, 11534.0]],
    ['a loss in pair 3', where('medium', (n) => n === 3, FAILS), 'switch', 39, [20.2078, 96.0935, 984557]],
    ['two losses and a win', twoLossesOneWin, 'switch', 48, [20.6107, 305.064, 2.7852e7]],
    [
      'a loss in every even pair',
      where('medium', (n) => n % 2 === 0, FAILS),
      'futile',
      8,
      [0.0625538, 2.3348, 12.5335],
    ],
    [
      'always 8 calls',
      where('medium', always, { model_calls: 8 }),
      'futile',
      23,
      [15.3449, 0.098116, 2641.11],
    ],
    [
      'no saving',
      where('medium', always, { cost_estimate_usd: 100 }),
      'inconclusive',
      120,
      [9.61452e6, 4.01797e6, 1],
    ],
    [
      '46 calls in pair 1',
      where('medium', (n) => n === 1, { model_calls: 46 }),
      'switch',
      42,
      [189.508, 22.4807, 2.99915e6],
    ],
  ])('%s', (_name, world, outcome, pairs, [pass, turns, cost]) => {
    const sixDigits = (value = 0) =>
      expect.toSatisfy((found: number) => Number(found.toPrecision(6)) === value);
    expect(play(study, plan, world, stored).verdict).toMatchObject({
      decision: outcome === 'switch' ? 'USE_MEDIUM' : 'KEEP_HIGH',
      valid: true,
      pairs,
      details: {
        outcome,
        candidates: [{ evidence: { pass: sixDigits(pass), turns: sixDigits(turns), cost: sixDigits(cost) } }],
      },
    });
  });
});

describe('the schedule', () => {
  const { trials } = play(study, plan, where('medium', always, { cost_estimate_usd: 100 }));
  const tasks = trials.filter(({ arm }) => arm === 'high').map(({ task }) => task);

  it('opens with whole rounds, each in a fresh order, and then draws with replacement', () => {
    const rounds = [0, 10, 20, 30].map((from) => tasks.slice(from, from + 10));
    expect(rounds.map((round) => new Set(round).size === 10)).toEqual([true, true, false, false]);
    expect(rounds[0]).not.toEqual(rounds[1]);
  });

  it('gives both arms the same task, in an order drawn from the seed', () => {
    expect(trials.filter(({ arm }) => arm === 'medium').map(({ task }) => task)).toEqual(tasks);
    const baselineFirst = trials.filter(({ arm, number }) => arm === 'high' && number % 2 === 1).length;
    expect(baselineFirst).toBeGreaterThan(40);
    expect(baselineFirst).toBeLessThan(80);
  });

  it('never changes for a seed, since stored studies are replayed from it', () => {
    expect([...trials.slice(0, 4), ...trials.slice(40, 44)].map(({ label, task }) => `${label} ${task}`))
      .toMatchInlineSnapshot(`
      [
        "0001_medium task3",
        "0002_high task3",
        "0003_medium task4",
        "0004_high task4",
        "0041_high task5",
        "0042_medium task5",
        "0043_medium task3",
        "0044_high task3",
      ]
    `);
    expect(play(study, firstStudy({ seed: 'other' })).trials.slice(0, 4)).not.toEqual(trials.slice(0, 4));
  });

  it('labels trials safely whatever the arms are called', () => {
    const odd = firstStudy({ candidates: [armAt('medium', { name: '../é <b>' })] });
    for (const trial of play(study, odd).trials) expect(TrialSpec.safeParse(trial).success).toBe(true);
  });
});

describe('what counts', () => {
  const outcomeIn = (world: World, of = plan) => play(study, of, world).verdict.details['outcome'];

  it('measures turns as model calls, not as tool results', () => {
    expect(outcomeIn(where('medium', always, { turns: 20 }))).toBe('switch');
  });

  it('holds unreported usage against the candidate', () => {
    expect(outcomeIn(where('high', (n) => n % 2 === 0, { turns: null, cost_estimate_usd: null }))).toBe(
      'futile',
    );
  });

  it('waits while a blow-up keeps the totals against the candidate', () => {
    const { verdict } = play(
      study,
      plan,
      where('medium', (n) => n === 1, { cost_estimate_usd: 2000 }),
    );
    expect(verdict).toMatchObject({ decision: 'USE_MEDIUM', pairs: 65 });
  });

  it('follows the registered cost measure and floor', () => {
    expect(outcomeIn(() => ({}), firstStudy({}, { options: { cost_measure: 'tokens' } }))).toBe(
      'inconclusive',
    );
    expect(outcomeIn(() => ({}), firstStudy({}, { options: { min_saving: 0.4 } }))).toBe('futile');
  });

  it('never switches within the opening, and says so', () => {
    const short = firstStudy({ limits: limitsWith({ max_pairs: 19 }) });
    const { verdict } = play(study, short, where('high', always, { passed: false, model_calls: 12 }));
    expect(verdict.decision).toBe('KEEP_HIGH');
    expect(verdict.reasons).toContain('A switch takes at least 20 pairs.');
  });

  it('stores its state as JSON however large the evidence grows', () => {
    const long = withFirstTerms(registerStudy(), { max_pairs: 1500 });
    const lopsided = where('high', always, { cost_estimate_usd: 70, model_calls: 12 });
    expect(play(study, long, lopsided, stored).verdict.pairs).toBe(1500);
  });

  it('is never made to switch, or to switch sooner, by a worse trial of the candidate', () => {
    const worse = fc.constantFrom(
      FAILS,
      { model_calls: 9 },
      { cost_estimate_usd: 150 },
      { set_aside: [voidAfter(1)] },
    );
    const pair = fc.integer({ min: 1, max: 40 });
    fc.assert(
      fc.property(fc.array(pair, { maxLength: 6 }), pair, worse, (losses, at, change) => {
        const world = where('medium', (n) => losses.includes(n), FAILS);
        const before = play(study, plan, world).verdict;
        const after = play(study, plan, (t) => ({
          ...world(t),
          ...where('medium', (n) => n === at, change)(t),
        })).verdict;
        return !after.approved || (before.approved !== null && before.pairs <= after.pairs);
      }),
      { seed: 1 },
    );
  });
});

describe('restarted trials', () => {
  const restarting = (arm: string, count: number, calls = 2) =>
    play(
      study,
      plan,
      where(arm, (n) => n <= count, { set_aside: [voidAfter(calls)] }),
    ).verdict;

  it('delay a switch until they are at most 5% of the candidate’s trials', () => {
    expect([1, 2, 6].map((count) => restarting('medium', count).pairs)).toEqual([27, 40, 120]);
  });

  it('end the study without a finding once that is out of reach', () => {
    const verdict = restarting('medium', 7);
    expect(verdict).toMatchObject({ decision: 'KEEP_HIGH', valid: false, pairs: 27 });
    expect(verdict.reasons.join('\n')).toContain('7 of 27 trials of medium were restarted');
  });

  it('do not count before the first reply, or for the baseline', () => {
    expect([restarting('medium', 20, 0).pairs, restarting('high', 20).pairs]).toEqual([27, 27]);
  });
});

describe('several candidates', () => {
  const three = firstStudy({
    candidates: [armAt('medium'), armAt('low'), armAt('low', { name: 'small', model: 'm' })],
  });
  const count = (trials: TrialSpec[], name: string) => trials.filter(({ arm }) => arm === name).length;

  it('reuse the baseline’s trials in order, and pay only for further ones', () => {
    const { verdict, trials } = play(
      study,
      three,
      where('low', (n) => n === 3, FAILS),
      stored,
    );
    expect(verdict).toMatchObject({ decision: 'USE_SMALL', pairs: 39 });
    expect(['high', 'medium', 'low', 'small'].map((arm) => count(trials, arm))).toEqual([39, 27, 39, 27]);
    expect(new Set(trials.map(({ pair, task }) => `${pair} ${task}`)).size).toBe(39);
    expect(trials.map(({ number }) => number)).toEqual(trials.map((_, index) => index + 1));
  });

  it('stop at the first that does not switch, and approve the one before', () => {
    const { verdict, trials } = play(study, three, where('low', always, FAILS));
    expect(verdict.decision).toBe('USE_MEDIUM');
    expect(count(trials, 'small')).toBe(0);
    expect(verdict.reasons.at(-1)).toMatch(/^small was not tested/);
  });
});

describe('the pairs ahead', () => {
  const noSaving = (arm: string) => where(arm, always, { cost_estimate_usd: 100 });
  const limits = limitsWith({ max_pairs: 35 });

  it('are those that the rule goes on to ask for, up to the last pair', () => {
    const steps = promisedAndAsked(study, firstStudy({ limits }), 5, noSaving('medium'));
    expect(steps).toHaveLength(35);
    for (const { promised, asked } of steps) expect(promised).toEqual(asked);
  });

  it('leave out the baseline’s trials that an earlier candidate paid for', () => {
    const two = firstStudy({ limits, candidates: [armAt('medium'), armAt('low')] });
    const second = promisedAndAsked(study, two, 5, noSaving('low')).slice(27);
    expect(second).toHaveLength(35);
    for (const { promised, asked } of second) expect(promised).toEqual(asked);
  });
});

describe('the outlook', () => {
  it('forecasts the most trials of one candidate and of two', () => {
    expect(mostTrials(plan)).toBe(240);
    const two = firstStudy({ candidates: [armAt('medium'), armAt('low')] });
    expect(mostTrials(two)).toBe(360);
  });

  it('shows the evidence growing and the pairs left shrinking', () => {
    const lines: string[] = [];
    play(study, plan, undefined, (state) => {
      lines.push(studyProcedure.progress(plan, state as Sequence).text);
      return state;
    });
    expect([lines[0], lines[13], lines[26]]).toMatchInlineSnapshot(`
      [
        "medium after 0 pairs: evidence passes 1, turns 1, cost 1 of 20; about 46 to go",
        "medium after 13 pairs: evidence passes 4.4, turns 4, cost 70.6 of 20; about 18 to go",
        "medium after 26 pairs: evidence passes 22.5, turns 18.9, cost 7973 of 20; about 1 to go",
      ]
    `);
  });
});

describe('limits and a weak baseline', () => {
  const CUT = { passed: false, limit_reached: 'turns' } as const;
  /** In every third pair the baseline is cut, and the candidate fails. */
  const hidden: World = ({ arm, pair }) => (pair % 3 > 0 ? {} : arm === 'high' ? CUT : FAILS);
  const older = withFirstTerms(plan);

  it('withhold a switch that cuts of the baseline could have decided, and count them for each arm', () => {
    const { verdict } = play(study, plan, hidden, stored);
    expect(verdict).toMatchObject({
      decision: 'KEEP_HIGH',
      valid: false,
      details: {
        outcome: 'withheld',
        cause: 'cuts',
        candidates: [{ baseline: { cut: 4 }, candidate: { cut: 0 } }],
      },
    });
    expect(verdict.reasons.join(' ')).toContain('Raise the limit');
  });

  it('let a switch through that holds even if every cut trial had passed', () => {
    const { verdict } = play(
      study,
      plan,
      where('high', (n) => n % 3 === 0, CUT),
    );
    expect(verdict).toMatchObject({ decision: 'USE_MEDIUM', pairs: 27 });
  });

  it('never approve the cheaper of two arms that always fail, and stop paying for them', () => {
    for (const each of [plan, registerStudy()]) {
      expect(play(study, each, () => FAILS).verdict).toMatchObject({
        approved: null,
        pairs: 20,
        details: { outcome: 'withheld', cause: 'weak_baseline' },
      });
    }
  });

  it('need the baseline to pass twice the margin', () => {
    const passingEvery = (nth: number) =>
      play(study, plan, ({ pair }) => ({ passed: pair % nth === 0 })).verdict;
    expect([3, 4].map((nth) => passingEvery(nth).decision)).toEqual(['USE_MEDIUM', 'KEEP_HIGH']);
  });

  it('change nothing for a plan that was stored without those terms', () => {
    for (const world of [hidden, () => FAILS])
      expect(play(study, older, world).verdict).toMatchObject({ decision: 'USE_MEDIUM', pairs: 27 });
  });
});

describe("today's terms", () => {
  const verdictIn = (world: World, options = {}) =>
    play(study, registerStudy({}, { options }), world, stored).verdict;
  const costing = (cost_estimate_usd: number | null) => where('medium', always, { cost_estimate_usd });

  it('claims turns only when asked to', () => {
    const slow = where('medium', always, { model_calls: 40 });
    expect(verdictIn(slow)).toMatchObject({
      decision: 'USE_MEDIUM',
      details: { candidates: [{ evidence: { turns: null } }] },
    });
    expect(verdictIn(slow, { turn_margin: 1 }).details).toMatchObject({ outcome: 'futile', cause: 'turns' });
  });

  it('needs a saving of 10% in total, and says which claim was futile', () => {
    expect(verdictIn(costing(89)).decision).toBe('USE_MEDIUM');
    for (const cost of [95, 100, null])
      expect(verdictIn(costing(cost))).toMatchObject({
        summary: expect.stringContaining('saving too little'),
        details: { outcome: 'futile', cause: 'cost' },
      });
    expect(verdictIn(where('medium', always, FAILS)).details).toMatchObject({
      outcome: 'futile',
      cause: 'pass',
    });
  });

  it('is not moved by tasks that nobody can pass', () => {
    // Of the pairs that can be passed the candidate loses one in four, which is one in twelve of all.
    const world: World = ({ arm, pair }) => ({
      passed: pair % 3 === 0 && (arm === 'high' || pair % 12 !== 0),
      cost_estimate_usd: arm === 'high' ? 100 : 30,
    });
    expect(play(study, withFirstTerms(registerStudy(), { max_pairs: 200 }), world).verdict.approved).toBe(
      'medium',
    );
    expect(verdictIn(world).approved).toBeNull();
  });

  it('scores the claim on solved tasks as the method says', () => {
    const outcome = (passed: boolean) => ({ passed, turns: 1, cost: 1, restarted: false });
    const score = (first: boolean, second: boolean) =>
      scoresOf({ baseline: outcome(first), candidate: outcome(second) }, registerStudy().terms).solved;
    expect([score(true, true), score(true, false), score(false, true), score(false, false)]).toEqual(
      [0.25, -1, 1.5, 0].map((value) => expect.closeTo(value)),
    );
  });

  it('never approves a candidate that costs more for each task solved', () => {
    const world: World = ({ arm, pair }) =>
      arm === 'medium' ? { passed: pair % 5 !== 1, cost_estimate_usd: 85 } : {};
    const verdict = verdictIn(world, { pass_margin: 0.4 });
    expect(verdict.approved).toBeNull();
    expect(verdict.reasons).toContain('Each task that medium solved cost more than with high.');
  });

  it('gives the cost for each task solved', () => {
    expect(verdictIn(({ pair }) => ({ passed: pair % 2 === 0 })).details).toMatchObject({
      candidates: [
        { baseline: { pass_rate: 0.5, cost_per_solved: 200 }, candidate: { cost_per_solved: 140 } },
      ],
    });
  });

  it('has an interval for the difference in pass rate that agrees with the evidence on passes', () => {
    fc.assert(
      fc.property(
        fc.array(fc.tuple(fc.boolean(), fc.constantFrom(true, true, true, false)), {
          minLength: 1,
          maxLength: 80,
        }),
        (passes) => {
          const tally = passes.reduce((soFar, [first, second]) => {
            const outcome = (passed: boolean) => ({ passed, turns: 1, cost: 1, restarted: false });
            return addPair(soFar, { baseline: outcome(first), candidate: outcome(second) }, plan.terms);
          }, emptyTally(plan.terms));
          const { low, estimate, high } = passDifference(tally, plan.terms.stakes);
          return low <= estimate && estimate <= high && low > -0.15 === evidenceOf(tally).pass >= 20;
        },
      ),
      { seed: 1 },
    );
  });

  it('lets an earlier study be extended on its own terms', () => {
    const limits = limitsWith({ max_pairs: 15 });
    const cites = finish(study, firstStudy({ limits }));
    const { terms } = registerStudy({ run_id: 'later', limits }, { cites });
    expect([terms.turn_margin, terms.worthwhile_saving]).toEqual([1, undefined]);
  });
});

it("withholds a shared study's verdict from the member on whose own pairs the candidate failed", () => {
  const shared = { ...registerStudy(), shared: 'first' };
  const isUnlucky = (pair: number) => [10, 20, 30, 40].includes(pair);
  const { trials } = play(study, shared, where('medium', isUnlucky, FAILS));
  const asSeenBy = (own: (pair: number) => boolean) =>
    judge(
      shared,
      trials.map((trial) => (own(trial.pair) ? trial : { ...trial, member: 'other' })),
      [],
    );
  expect(asSeenBy((pair) => !isUnlucky(pair)).approved).toBe('medium');
  expect(asSeenBy(isUnlucky)).toMatchObject({
    approved: null,
    valid: false,
    details: { cause: 'own_pairs' },
  });
});
