import { expect, it } from 'vitest';
import { forecastLines, forecastRun } from '../../core/experiment/forecast.ts';
import { study } from '../../core/rules/study/rule.ts';
import { armAt, asPast, finish, registerStudy, type Draft } from '../support/studies.ts';

const earlier = (cost: number, changes: Partial<Draft> = {}) =>
  asPast(
    finish(study, registerStudy(changes), ({ arm }) => ({
      cost_estimate_usd: arm === 'high' ? cost : cost / 2,
    })),
  );
const plan = registerStudy();

it('invents no cost or time for a user without trials', () => {
  const forecast = forecastRun(plan, []);
  expect(forecast).toMatchObject({
    expected_trials: 92,
    expected_cost_usd: null,
    expected_minutes: null,
    warnings: [],
  });
  expect(forecastLines(plan, forecast)[1]).toContain('unknown');
});

it('goes by the earlier trials that are most like each arm', () => {
  const otherModel = {
    baseline: armAt('high', { model: 'm' }),
    candidates: [armAt('medium', { model: 'm' })] as Draft['candidates'],
  };
  const forecast = forecastRun(plan, [earlier(1), earlier(50, otherModel)]);
  expect(forecastLines(plan, forecast)[1]).toContain(
    '54 earlier trials of yours, that is about $69.00 and 92 min',
  );
  expect(forecastRun(plan, [earlier(50, otherModel)]).warnings).toEqual([
    expect.stringContaining('likely to reach its cap'),
  ]);
});

it('warns of a raised threshold and of hooks', () => {
  const settings = { hooks: { Stop: [{ hooks: [{ type: 'command', command: './lint' }] }] } };
  const retry = registerStudy(
    { candidates: [armAt('medium'), armAt('low', { settings })] },
    { past: [earlier(1)] },
  );
  expect(forecastRun(retry, []).warnings).toEqual([
    'medium has been studied on these tasks before (run-1), so it now needs evidence of 40.',
    'Arm low brings a hook, which runs unsandboxed: ./lint',
  ]);
});
