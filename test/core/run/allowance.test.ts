import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DAY_MS } from '../../../core/input/date.ts';
import {
  spareEndMs,
  spareWait,
  WEEK_MS,
  type PlanWindow,
  type SpareFacts,
} from '../../../core/run/allowance.ts';
import { moreWork } from '../../../core/text.ts';

const NOW = 100 * WEEK_MS;
const week = (used: number, toCome: number): PlanWindow => ({
  name: 'seven day',
  used,
  resetsAtMs: NOW + toCome * WEEK_MS,
  isWeekly: true,
});
const facts = (windows: PlanWindow[], more: Partial<SpareFacts> = {}): SpareFacts => ({
  windows,
  readAtMs: NOW,
  lastSessionMs: 0,
  underWay: 0,
  reservePercent: 80,
  ...more,
});

test('a trial starts just when used + under way + 3 × the week to come + 5 is under 100', () => {
  const percent = fc.integer({ min: 0, max: 100 });
  fc.assert(
    fc.property(
      percent,
      fc.integer({ min: 1, max: 40 }),
      fc.integer({ min: 0, max: 9 }),
      (used, toCome, underWay) => {
        const sum = used + underWay + 3 * toCome + 5;
        fc.pre(sum !== 100);
        return (
          (spareWait(facts([week(used / 100, toCome / 100)], { underWay: underWay / 100 }), NOW) ===
            undefined) ===
          sum < 100
        );
      },
    ),
  );
});

test('a wait lasts until the rule first allows a trial, in the next week if this one is spent', () => {
  const daysOf = (used: number) => ((spareWait(facts([week(used, 0.5)]), NOW)?.untilMs ?? 0) - NOW) / DAY_MS;
  expect(daysOf(0.35)).toBeCloseTo(7 * 0.3);
  expect(daysOf(0.97)).toBeCloseTo(7 * (1.5 - 0.95 / 3));
});

test.each([
  ['no weekly figure', facts([]), 'cannot be read'],
  ['an old figure', facts([week(0, 0.01)], { readAtMs: NOW - 3_600_000 }), 'cannot be read'],
  [
    'a session of the user’s',
    facts([week(0, 0.01)], { lastSessionMs: NOW - 29 * 60_000 }),
    'your own sessions',
  ],
  [
    "the model's own week",
    facts([week(0, 0.01), { ...week(0.94, 0.01), name: 'seven day fable' }]),
    'seven day fable',
  ],
  [
    'a five-hour window past the reserve',
    facts([week(0, 0.01), { ...week(0.81, 0.001), name: 'five hour', isWeekly: false }]),
    'reserve of 80%',
  ],
])('it waits with %s', (_name, given, words) => {
  expect(spareWait(given, NOW)?.reason).toContain(words);
});

test('a run that needs more than a week leaves spare ends in a later week, and never for a user who leaves none', () => {
  const weeksOf = (used: number, needed: number) =>
    ((spareEndMs(week(used, 0.5), 0, needed, NOW) ?? Infinity) - NOW) / WEEK_MS;
  expect([0.1, 0.5, 1].map((needed) => Math.ceil(weeksOf(0.3, needed) + 0.5))).toEqual([1, 2, 3]);
  expect(weeksOf(0.6, 0.1)).toBe(Infinity);
});

test.each([
  [0.83, 'about a fifth more work in the same week'],
  [0.7, 'about two fifths more work in the same week'],
  [0.5, 'about twice the work in the same week'],
  [0.97, undefined],
  [1.1, undefined],
])('a task solved for %f of the cost is %s', (ratio, words) => {
  expect(moreWork(ratio)).toBe(words);
});
