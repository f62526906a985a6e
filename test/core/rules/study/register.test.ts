import { describe, expect, it } from 'vitest';
import type { PastRun } from '../../../../core/rules/rule.ts';
import { uncountedAttempt } from '../../../../core/rules/study/question.ts';
import { study } from '../../../../core/rules/study/rule.ts';
import {
  always,
  armAt,
  asPast,
  finish,
  limitsWith,
  play,
  registerStudy,
  tasksNamed,
  voidAfter,
  where,
  type Draft,
} from '../../../support/studies.ts';

const cancelled = (run_id: string, changes: Partial<Draft> = {}): PastRun => ({
  plan: registerStudy({ run_id, ...changes }),
  spent: true,
  trials: [],
  verdict: null,
});
const thresholds = (past: PastRun[], changes: Partial<Draft> = {}) =>
  registerStudy({ run_id: 'now', ...changes }, { past }).terms.tests.map(({ threshold }) => threshold);

it('refuses an empty suite', () => {
  expect(() => registerStudy({ tasks: [] })).toThrow(/needs tasks/);
});

describe('another attempt at one question', () => {
  const past = ['a', 'b', 'c'].map((id) => cancelled(id));

  it('needs 40, then 120, then 240, cancelled studies included', () => {
    expect([0, 1, 2, 3].flatMap((count) => thresholds(past.slice(0, count)))).toEqual([20, 40, 120, 240]);
    expect(play(study, registerStudy({}, { past })).verdict.pairs).toBeGreaterThan(27);
  });

  it.each<[string, Partial<Draft>]>([
    ['another client', { client_version: '3.0.0' }],
    ['another experiment name', { experiment: 'fresh', experiment_hash: 'other' }],
    [
      'renamed arms',
      { baseline: armAt('high', { name: 'a' }), candidates: [armAt('medium', { name: 'b', settings: {} })] },
    ],
    [
      'reordered and renamed tasks',
      {
        tasks: tasksNamed(10)
          .toReversed()
          .map((task) => ({ ...task, name: `x${task.name}` })),
      },
    ],
    ['one task fewer', { tasks: tasksNamed(9) }],
    ['other limits', { limits: limitsWith({ max_turns: 9 }) }],
  ])('is still one with %s', (_name, changes) => {
    expect(thresholds([cancelled('a')], changes)).toEqual([40]);
  });

  it.each<[string, PastRun]>([
    ['spent nothing', { ...cancelled('a'), spent: false }],
    ['had another rule', { ...cancelled('a'), plan: { ...cancelled('a').plan, rule: 'quick', terms: {} } }],
    ['had another candidate', cancelled('a', { candidates: [armAt('low')] })],
    ['had another baseline', cancelled('a', { baseline: armAt('high', { model: 'other' }) })],
    ['had mostly other tasks', cancelled('a', { tasks: tasksNamed(20) })],
  ])('is not one if the earlier run %s', (_name, run) => {
    expect(thresholds([run])).toEqual([20]);
  });

  it('overtakes a twin that was registered before it spent', () => {
    const waiting = registerStudy({ run_id: 'now' }, { past: [cancelled('a')] });
    const rival = (run: PastRun) => uncountedAttempt(waiting, [cancelled('a'), run]);
    expect(rival(cancelled('twin'))).toBe('twin');
    expect(rival({ ...cancelled('twin'), spent: false })).toBeUndefined();
    expect(rival(cancelled('other', { candidates: [armAt('low')] }))).toBeUndefined();
  });

  it('goes by the model that an alias stands for', () => {
    const arms: Partial<Draft> = {
      baseline: armAt('high', { model: 'fable' }),
      candidates: [armAt('medium', { model: 'fable' })],
    };
    const thresholdAs = (model: string) => {
      const applied = { high: { model, effort: 'high' }, medium: { model, effort: 'medium' } };
      return registerStudy(arms, { past: [cancelled('a')], applied }).terms.tests[0]?.threshold;
    };
    expect([thresholdAs('claude-fable-5-1'), thresholdAs('claude-fable-5-2')]).toEqual([40, 20]);
  });

  it('is counted for each candidate that was reached', () => {
    const candidates: Draft['candidates'] = [armAt('medium'), armAt('low')];
    const futile = finish(study, registerStudy({ candidates }), where('medium', always, { passed: false }));
    expect(thresholds([asPast(futile)], { candidates })).toEqual([40, 20]);
    expect(thresholds([{ ...asPast(futile), verdict: null }], { candidates })).toEqual([40, 40]);
  });
});

describe('an extension', () => {
  const limits = limitsWith({ max_pairs: 15 });
  const world = where('medium', (pair) => pair === 3, { passed: false });
  const first = finish(study, registerStudy({ limits }), world);
  const extend = (cites = first, changes: Partial<Draft> = {}, past = [asPast(cites)]) =>
    registerStudy({ run_id: `${cites.run_id}+`, seed: 'new', limits, ...changes }, { cites, past });

  it('comes to what one long study would have, and repeats no trial', () => {
    const second = finish(study, extend(), world);
    const third = finish(study, extend(second), world);
    const whole = play(study, registerStudy(), world);
    expect([first, second, third].map(({ verdict }) => verdict.pairs)).toEqual([15, 30, 39]);
    expect(third.verdict.details['candidates']).toEqual(whole.verdict.details['candidates']);
    const course = (trials: typeof whole.trials) => trials.map(({ pair, arm, task }) => [pair, arm, task]);
    expect(course([first, second, third].flatMap(({ trials }) => trials))).toEqual(course(whole.trials));
  });

  it('keeps the finished half of a pair', () => {
    const cut = { ...first, trials: first.trials.slice(0, 7) };
    expect(play(study, extend(cut)).trials.slice(0, 2)).toMatchObject([
      { number: 1, pair: 4, arm: first.trials[7]?.arm },
      { pair: 5 },
    ]);
  });

  it('counts a trial that the cost cap cut short as restarted', () => {
    const unfinished = [{ ...voidAfter(2), label: '0007_medium' }];
    const { verdict } = finish(
      study,
      extend({ ...first, trials: first.trials.slice(0, 6), unfinished }),
      world,
    );
    expect(verdict.details).toMatchObject({ candidates: [{ restarted: 1 }] });
    const plan = extend({ ...first, trials: first.trials.slice(0, 6), unfinished });
    expect(extend({ ...first, run_id: plan.run_id, plan, trials: [] }).terms.extends?.interrupted_pair).toBe(
      4,
    );
  });

  it('is no new attempt', () => {
    expect(thresholds([asPast(first), asPast(finish(study, extend(), world))])).toEqual([40]);
  });

  it('cannot start twice from one point', () => {
    const abandoned = { plan: extend(first, { run_id: 'gone' }), spent: true, trials: [], verdict: null };
    expect(() => extend(first, {}, [asPast(first), abandoned])).toThrow(/gone has already extended it/);
    expect(uncountedAttempt(extend(), [asPast(first), abandoned])).toBe('gone');
  });

  it('allows for a study since of a candidate that it has yet to reach', () => {
    const candidates: Draft['candidates'] = [armAt('medium'), armAt('low')];
    const both = finish(study, registerStudy({ limits, candidates }));
    const thresholdsAfter = (...since: PastRun[]) =>
      extend(both, { candidates }, [asPast(both), ...since]).terms.tests.map(({ threshold }) => threshold);
    expect(thresholdsAfter()).toEqual([20, 20]);
    expect(thresholdsAfter(cancelled('since', { candidates }))).toEqual([20, 40]);
  });

  it('is refused for a settled study, a broken control or anything changed', () => {
    const futile = finish(study, registerStudy(), where('medium', always, { passed: false }));
    expect(() => extend(futile)).toThrow(/ended in "futile"/);
    expect(() => extend(finish(study, registerStudy()))).toThrow(/ended in "switch"/);
    expect(() => extend({ ...first, controls: [{ name: 'x', holds: false, detail: '' }] })).toThrow(
      /control "x"/,
    );
    expect(() => extend(first, { client_version: '3.0.0' })).toThrow(/2\.1\.358, and this is 3\.0\.0/);
    const applied = { high: { model: 'newer', effort: 'high' } };
    expect(() => registerStudy({ limits }, { cites: first, applied })).toThrow(/models or efforts/);
    expect(() => extend(first, { tasks: tasksNamed(9) })).toThrow(/the tasks have changed/);
    expect(() => registerStudy({ limits }, { cites: first, options: { pass_margin: 0.3 } })).toThrow(
      /margins/,
    );
  });
});
