import { parseHTML } from 'linkedom';
import { describe, expect, it } from 'vitest';
import { judge } from '../../../../core/evidence/judge.ts';
import { renderHtml } from '../../../../core/report/html.ts';
import { runReport } from '../../../../core/report/run-report.ts';
import { tallyOf } from '../../../../core/rules/compare/procedure.ts';
import { compare } from '../../../../core/rules/compare/rule.ts';
import { rungsOf } from '../../../../core/rules/compare/rungs.ts';
import { registerLadder } from '../../../support/ladders.ts';
import { NO_RECORDS } from '../../../support/reports.ts';
import {
  always,
  finish,
  play,
  promisedAndAsked,
  tasksNamed,
  where,
  type World,
} from '../../../support/studies.ts';

const COSTS: Record<string, number> = { high: 3, medium: 2, low: 1 };
/** No arm solves task0. Only low fails task1 to task4. */
const usual: World = ({ arm, task }) => ({
  passed: task !== 'task0' && (arm !== 'low' || task > 'task4'),
  cost_estimate_usd: COSTS[arm] ?? 0,
});
const stored = <State>(state: State) => JSON.parse(JSON.stringify(state));
const plan = registerLadder();

describe('the schedule', () => {
  it('gives every arm the same tasks, in whole shuffled rounds', () => {
    const { trials } = play(compare, plan, usual);
    const tasksOf = (name: string) => trials.filter(({ arm }) => arm === name).map(({ task }) => task);
    const tasks = tasksOf('high');
    expect([tasksOf('medium'), tasksOf('low')]).toEqual([tasks, tasks]);
    expect([tasks.slice(0, 10), tasks.slice(10)].map((round) => new Set(round).size)).toEqual([10, 10]);
    expect(tasks.slice(0, 10)).not.toEqual(tasks.slice(10));
    expect(trials.map(({ number }) => number)).toEqual(trials.map((_, index) => index + 1));
  });

  it('stops before the cap would be passed, and does not count kept trials as spend', () => {
    const capped = registerLadder({ max_cost_usd: 40 });
    const kept: World = (trial) => ({
      ...usual(trial),
      ...(trial.arm === 'high' && { kept_from: 'earlier' }),
    });
    expect(play(compare, capped, usual).verdict).toMatchObject({ decision: 'COMPARED', pairs: 6 });
    expect(play(compare, capped, kept).verdict).toMatchObject({
      pairs: 13,
      details: { rungs: [{ cost_usd: { estimate: 3 } }, {}, {}] },
    });
  });

  it('names the trials ahead, and none that the limits will not allow', () => {
    for (const limits of [{ max_pairs: 5 }, { max_cost_usd: 40 }])
      for (const { promised, asked } of promisedAndAsked(compare, registerLadder(limits), 4, usual))
        expect(promised).toEqual(asked);
  });

  it('compares the whole tasks of a run that was halted within one', () => {
    const { trials } = play(compare, plan, usual);
    expect(judge(plan, trials.slice(0, 14), [])).toMatchObject({
      decision: 'COMPARED',
      valid: true,
      pairs: 4,
    });
    expect(judge(plan, trials.slice(0, 2), [])).toMatchObject({ decision: 'INCONCLUSIVE', valid: false });
  });
});

describe('the comparison', () => {
  it('approves nothing, and names the tasks that tell nothing and the next command', () => {
    const { verdict } = play(compare, plan, usual, stored);
    expect(verdict).toMatchObject({
      decision: 'COMPARED',
      valid: true,
      approved: null,
      details: {
        rungs: [
          { name: 'high', passed: 18, beaten_by: [] },
          { name: 'medium', beaten_by: [] },
          { name: 'low', passed: 10, cost_per_solved_usd: 2, beaten_by: [] },
        ],
        study_command: 'calibrate run ladder --study medium',
        unsolved: ['task0'],
        always_solved: expect.toSatisfy((names: string[]) => names.length === 5),
        table: expect.arrayContaining([
          expect.stringMatching(/^low +10 of 20 +50% \(\d+% to \d+%\) +\$1\.00/),
        ]),
      },
    });
  });

  it('calls a rung beaten only once the intervals are apart', () => {
    const beatenWith = (tasks: number) => {
      const ladder = registerLadder({ max_pairs: tasks }, { tasks: tasksNamed(tasks) });
      const world: World = ({ arm }) => ({ cost_estimate_usd: COSTS[arm] ?? 0 });
      return rungsOf(ladder, tallyOf(ladder, play(compare, ladder, world).trials))[0]?.beaten_by;
    };
    expect([3, 20].map(beatenWith)).toEqual([[], ['medium', 'low']]);
  });

  it.each<[string, World]>([
    ['saves too little', () => ({ cost_estimate_usd: 1 })],
    ['fails too often', ({ arm, pair }) => ({ passed: arm === 'high' || pair > 4 })],
    ['has only a baseline that fails to match', where('high', always, { passed: false })],
  ])('recommends no rung that %s', (_name, world) => {
    expect(play(compare, plan, world).verdict.details).toMatchObject({ best: null, study_command: null });
  });

  it('takes repeats of a task for little, and claims no certainty from a few passes', () => {
    const lowestWith = (tasks: number) => {
      const ladder = registerLadder({}, { tasks: tasksNamed(tasks) });
      return rungsOf(ladder, tallyOf(ladder, play(compare, ladder).trials))[0]?.pass_rate.low;
    };
    // Clopper and Pearson's bound for n passes of n.
    expect([4, 20].map(lowestWith)).toEqual([4, 20].map((n) => expect.closeTo(0.05 ** (1 / n), 1)));
  });
});

it('reports a table and a plot, after any number of trials and without costs', async () => {
  const tasks = tasksNamed(10).map((task) => ({ ...task, subject: '<script>' }));
  const pageOf = (world: World, count: number) => {
    const results = finish(compare, registerLadder({}, { tasks }), world);
    const cut = { ...results, trials: results.trials.slice(0, count) };
    return renderHtml(runReport(cut, NO_RECORDS));
  };
  const { document } = parseHTML(await pageOf(usual, 60));
  expect(document.querySelectorAll('figure .wide circle')).toHaveLength(3);
  expect(document.querySelector('table')?.textContent).toContain('18 of 20');
  expect(document.querySelector('td script')).toBeNull();
  for (const page of [await pageOf(usual, 1), await pageOf(() => ({ cost_estimate_usd: null }), 4)])
    expect(page).not.toMatch(/NaN|Infinity|undefined/);
});
