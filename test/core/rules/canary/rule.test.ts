import { expect, it } from 'vitest';
import type { Results } from '../../../../core/evidence/results.ts';
import { renderMarkdown } from '../../../../core/report/markdown.ts';
import { checksOf } from '../../../../core/rules/canary/procedure.ts';
import { canary } from '../../../../core/rules/canary/rule.ts';
import { study } from '../../../../core/rules/study/rule.ts';
import {
  always,
  armAt,
  asPast,
  draftOf,
  finish,
  registerStudy,
  where,
  type Draft,
} from '../../../support/studies.ts';

const FAILS = { passed: false };
const approved = finish(study, registerStudy());

function registerCanary(
  earlier: Results[] = [],
  cites: Results | null = approved,
  changes: Partial<Draft> = {},
) {
  const draft = draftOf({ rule: 'canary', client_version: '2.1.359', ...changes });
  return {
    ...draft,
    terms: canary.register({
      draft,
      options: {},
      files: {},
      earlier: cites,
      pastRuns: () => earlier.map(asPast),
    }),
  };
}

it('follows the vector of the method to an alarm on the fourth task', () => {
  const results = finish(
    canary,
    registerCanary(),
    where('medium', (task) => task !== 2, FAILS),
  );
  const statistics = checksOf(results.plan.terms, results.trials).map(({ statistic }) =>
    statistic.toPrecision(6),
  );
  expect(statistics).toEqual(['4.00000', '3.36842', '13.4737', '53.8947']);
  expect(results.verdict).toMatchObject({
    decision: 'KEEP_HIGH',
    valid: true,
    approved: null,
    details: { alarm: true },
  });
  const blocks = canary.report(results, { diff: () => '', exchanges: () => [] });
  expect(renderMarkdown({ title: '', blocks })).toContain('| failed | passed | 53.8 |');
});

it('runs the baseline only where the candidate failed, and a shared failure is no loss', () => {
  const { trials, verdict } = finish(canary, registerCanary(), ({ pair }) => (pair === 2 ? FAILS : {}));
  expect(trials.map(({ arm }) => arm)).toEqual(['medium', 'medium', 'high', 'medium', 'medium']);
  expect(trials[2]?.task).toBe(trials[1]?.task);
  expect(verdict).toMatchObject({ decision: 'USE_MEDIUM', pairs: 4, details: { alarm: false } });
  expect(verdict.details['statistic']).toBeLessThan(1);
});

it('carries its statistic across upgrades, stops at the alarm, and then asks for a new study', () => {
  const first = finish(
    canary,
    registerCanary(),
    where('medium', (task) => task > 2, FAILS),
  );
  expect(first.verdict.decision).toBe('USE_MEDIUM');
  const second = finish(canary, registerCanary([first]), where('medium', always, FAILS));
  expect(second.verdict).toMatchObject({ decision: 'KEEP_HIGH', pairs: 1 });
  expect(() => registerCanary([first, second])).toThrow(/alarm has revoked/);
  expect(
    registerCanary([first, second], finish(study, registerStudy({ run_id: 'newer' }))).terms.carried,
  ).toBe(1);
});

it('takes the study’s loss rate as usual where that is above 5%', () => {
  const noisy = finish(study, registerStudy(), ({ arm, pair }) =>
    pair % 8 === (arm === 'high' ? 1 : 5) ? FAILS : {},
  );
  const { usual_loss_rate, alarming_loss_rate } = registerCanary([], noisy).terms;
  expect(usual_loss_rate).toBeCloseTo(1 / 8, 1);
  expect(alarming_loss_rate).toBeCloseTo(usual_loss_rate + 0.15);
});

it('needs an approving study of the same arms and tasks', () => {
  expect(() => registerCanary([], null)).toThrow(/there is none/);
  expect(() => registerCanary([], finish(study, registerStudy(), where('medium', always, FAILS)))).toThrow(
    /there is none/,
  );
  expect(() => registerCanary([], approved, { baseline: armAt('high', { model: 'newer' }) })).toThrow(
    /the arms have changed/,
  );
});

it('cannot have its alarm undone by extending the study for a later candidate', () => {
  const candidates: Draft['candidates'] = [armAt('medium'), armAt('low')];
  const undecided = finish(
    study,
    registerStudy({ candidates }),
    where('low', always, { cost_estimate_usd: 90.5 }),
  );
  const alarm = finish(canary, registerCanary([], undecided, { candidates }), where('medium', always, FAILS));
  const extend = (past: Results[]) =>
    registerStudy({ candidates }, { cites: undecided, past: past.map(asPast) });
  expect(extend([]).terms.max_pairs).toBe(400);
  expect(() => extend([alarm])).toThrow(/revoked/);
});

it('keeps its statistic, and its alarm, through extensions of the study', () => {
  const candidates: Draft['candidates'] = [armAt('medium'), armAt('low')];
  const world = where('low', always, { cost_estimate_usd: 90.5 });
  const first = finish(study, registerStudy({ candidates }), world);
  const second = finish(study, registerStudy({ run_id: 'run-2', candidates }, { cites: first }), world);
  const check = (when: (task: number) => boolean) =>
    finish(canary, registerCanary([], first, { run_id: 'check', candidates }), where('medium', when, FAILS));
  expect(
    registerCanary([first, check((task) => task > 2)], second, { candidates }).terms.carried,
  ).toBeCloseTo(16);
  const past = [first, second, check(always)].map(asPast);
  expect(() => registerStudy({ candidates }, { cites: second, past })).toThrow(/revoked/);
});

it('does not renew a verdict for stricter margins than were studied', () => {
  const registration = { draft: draftOf(), files: {}, earlier: approved, pastRuns: () => [] };
  expect(() => canary.register({ ...registration, options: { pass_margin: 0.05 } })).toThrow(/the margins/);
});
