import { rmSync } from 'node:fs';
import { beforeEach, expect, test } from 'vitest';
import { DAY_MS } from '../../../core/input/date.ts';
import { study } from '../../../core/rules/study/rule.ts';
import { weeklySharePerUsd } from '../../../host/run/forecast.ts';
import { reusableTrials } from '../../../host/run/kept.ts';
import { recordTrial } from '../../../host/run/store.ts';
import { diffFile, RAW_SUFFIXES } from '../../../host/run/trial-files.ts';
import { dataPath } from '../../../host/system/paths.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { storeRun } from '../../support/stored-runs.ts';
import {
  armAt,
  finish,
  limitsWith,
  registerStudy,
  resultOf,
  tasksNamed,
  where,
  type Draft,
} from '../../support/studies.ts';

const FAILS_FIRST = where('high', (pair) => pair === 1, { passed: false });
const lender = finish(
  study,
  registerStudy({ run_id: 'lender', limits: limitsWith({ max_pairs: 3 }) }),
  FAILS_FIRST,
);
const baseline = lender.trials.filter(({ arm }) => arm === 'high');
let dir: string;

beforeEach(() => {
  rmSync(dataPath(), { recursive: true, force: true });
  dir = makeFolder();
});

function lend(daysAgo = 1) {
  const run = storeRun(dir, lender, { cancelAfter: 6 });
  for (const trial of lender.trials) {
    const { label } = trial;
    const files = [
      diffFile(label),
      `trials/${label}/edits/edits.json`,
      ...RAW_SUFFIXES.map((end) => `raw/${label}.${end}`),
    ];
    writeFiles(run.path(), Object.fromEntries(files.map((file) => [file, ''])));
    recordTrial(run, trial, {
      conditions: 'same',
      started_at: new Date(Date.now() - daysAgo * DAY_MS).toISOString(),
    });
  }
  return run;
}

const lent = (changes: Partial<Draft> = {}) =>
  reusableTrials(registerStudy({ run_id: 'borrower', ...changes }), dir).map(({ label }) => label);

test('a cancelled run lends every baseline trial, its failures too, and no candidate trial', () => {
  lend();
  expect(baseline.some(({ passed }) => !passed)).toBe(true);
  expect(lent({ tasks: tasksNamed(12) })).toEqual(baseline.map(({ label }) => label));
});

test('a trial is lent to an arm that names the version which ran it', () => {
  lend();
  const arm = armAt('high', { client: lender.plan.client_version });
  expect(lent({ rule: 'compare', client_version: '2.1.359', baseline: arm })).toHaveLength(baseline.length);
});

test.each<[string, Partial<Draft>]>([
  ['another client', { client_version: '2.1.359' }],
  ['an arm on another client', { rule: 'compare', baseline: armAt('high', { client: '2.1.288' }) }],
  ['another billing route', { metered: true }],
  ['another effort', { baseline: armAt('xhigh') }],
  ['other settings', { baseline: armAt('high', { settings: { language: 'French' } }) }],
  ['other limits on a trial', { limits: limitsWith({ max_turns: 9 }) }],
  ['a suite that drops one of its tasks', { tasks: tasksNamed(9) }],
  ['a rehearsal', { rehearsal: true }],
  ['a canary', { rule: 'canary' }],
])('nothing is lent to %s', (_claim, changes) => {
  lend();
  expect(lent(changes)).toEqual([]);
});

test('a trial of 30 days ago is not lent', () => {
  lend(30);
  expect(lent()).toEqual([]);
});

test('a run from which one trial has been deleted lends none', () => {
  rmSync(lend().path('trials', baseline[0]!.label), { recursive: true });
  expect(lent()).toEqual([]);
});

test("the weekly share of a dollar leaves out a reset, and the user's own work between trials", () => {
  const run = (minutesApart: number, ...uses: number[]) =>
    uses.map((used, index) => ({
      weekly_use: { week: used },
      started_at: new Date(60_000 * minutesApart * index).toISOString(),
      trial: resultOf(baseline[0]!, { cost_estimate_usd: 5 }),
    }));
  const runs = [run(2, 0.1, 0.11, 0.12), run(2, 0.9, 0.01), run(2, 0.5), run(600, 0.1, 0.7)];
  expect(weeklySharePerUsd(runs)['week']).toBeCloseTo(0.002);
  expect(weeklySharePerUsd([run(2, 0.1, 0.1)])).toEqual({});
});
