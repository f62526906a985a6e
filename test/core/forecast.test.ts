import { expect, it } from 'vitest';
import { forecastLines, forecastRun } from '../../core/forecast/forecast.ts';
import { study } from '../../core/rules/study/rule.ts';
import { registerLadder } from '../support/ladders.ts';
import {
  armAt,
  asPast,
  finish,
  limitsWith,
  registerStudy,
  tasksNamed,
  type Draft,
} from '../support/studies.ts';

const earlier = (cost: number, changes: Partial<Draft> = {}) =>
  asPast(
    finish(study, registerStudy(changes), ({ arm }) => ({
      cost_estimate_usd: arm === 'high' ? cost : cost / 2,
    })),
  );
const plan = registerStudy();

const roomy = limitsWith({ max_pairs: 200, max_cost_usd: 1000 });
const current = registerStudy({ limits: roomy });

it('invents no cost or time for a user without trials, and marks the published range as such', () => {
  const forecast = forecastRun(current, []);
  expect(forecast).toMatchObject({
    expected_cost_usd: null,
    expected_minutes: null,
    notes: [],
    warnings: [],
  });
  // The published outcomes take 72 to 154 trials.
  expect(forecast.expected_trials).toBeGreaterThan(100);
  expect(forecast.expected_trials).toBeLessThan(160);
  expect(forecast.chance_of_answer).toBeGreaterThan(0.9);
  expect(forecast.chance_of_switch).toBeLessThan(forecast.chance_of_answer ?? 0);
  expect(forecastLines(current, forecast)[1]).toMatch(
    /unknown.*published runs of other people.*\$\d+\.\d+ to \$/,
  );
});

it('goes by the earlier trials that are most like each arm', () => {
  const otherModel = {
    baseline: armAt('high', { model: 'm' }),
    candidates: [armAt('medium', { model: 'm' })] as Draft['candidates'],
  };
  const forecast = forecastRun(plan, [earlier(1), earlier(50, otherModel)]);
  const trials = forecast.expected_trials;
  expect(forecast).toMatchObject({
    earlier_trials: 52,
    expected_cost_usd: 0.75 * trials,
    expected_minutes: trials,
  });
});

it('takes no small repair for a measure of real work', () => {
  const tasks = tasksNamed(20)
    .slice(10)
    .map((task) => ({ ...task, prompt_kind: 'session' as const }));
  expect(forecastRun(registerStudy({ tasks }), [earlier(1)]).expected_cost_usd).toBeNull();
});

it('gives the hours with several jobs, the share of the week, and when the saving repays it', () => {
  const forecast = forecastRun(current, [earlier(2)], {
    jobs: 4,
    weeklyRates: () => ({ 'seven day': 0.0004, 'seven day fable': 0.001 }),
  });
  const { expected_trials: trials, assumed_saving: saving } = forecast;
  expect(saving).toBeCloseTo(0.46);
  expect(forecast).toMatchObject({
    expected_hours: trials / 4 / 60,
    expected_weekly_share: expect.closeTo(0.0015 * trials),
    tasks_to_repay: Math.ceil((1.5 * trials) / (2 * (saving ?? 0))),
  });
  expect(forecastLines(current, forecast).join(' ')).toMatch(
    /weekly allowance.*with 4 jobs.*chance of an answer.*repays/,
  );
});

it('leaves out what kept baseline trials save', () => {
  const kept = Object.fromEntries(current.tasks.map(({ name }) => [name, 2]));
  const [fresh, cheaper] = [forecastRun(current, [earlier(2)]), forecastRun(current, [earlier(2)], { kept })];
  expect(cheaper).toMatchObject({
    kept_trials: 20,
    expected_trials: fresh.expected_trials - 20,
    expected_cost_usd: (fresh.expected_cost_usd ?? 0) - 40,
  });
});

it.each([
  [{ max_cost_usd: 20 }, /max_cost_usd to about \d+.*ladder/],
  [{ max_pairs: 12 }, /max_pairs.*ladder/],
])('warns of a study that cannot reach a verdict within %o, and offers the ladder', (limits, warning) => {
  const tight = registerStudy({ limits: { ...roomy, ...limits } });
  for (const past of [[], [earlier(2)]])
    expect(forecastRun(tight, past).warnings).toContainEqual(expect.stringMatching(warning));
});

it('fits a ladder to its cap', () => {
  const forecast = forecastRun(registerLadder({ max_cost_usd: 25 }, { candidates: [armAt('medium')] }), [
    earlier(2),
  ]);
  expect(forecast).toMatchObject({ expected_trials: 16, expected_cost_usd: 24, chance_of_answer: null });
  expect(forecast.warnings).toContainEqual(expect.stringContaining('only 8 trials of each'));
});

it('says when the cap holds fewer pairs at a time than the jobs asked for', () => {
  const forecast = forecastRun(registerLadder({ max_cost_usd: 60 }), [], { jobs: 4 });
  expect([forecast.jobs, forecast.notes]).toEqual([1, [expect.stringContaining('1 and not 4')]]);
});
