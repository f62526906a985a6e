import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { Run } from '../../../host/run/run.ts';
import { Spending, takePlace } from '../../../host/run/spending.ts';
import type { Attempt } from '../../../host/run/trial-files.ts';
import { makeFolder } from '../../support/folders.ts';

const isPending = (promise: Promise<unknown>) => Promise.race([promise.then(() => false), sleep(150, true)]);
const attempt = (cost_estimate_usd: number | null) =>
  ({ attempt: 1, usage: { cost_estimate_usd, model_calls: 3 } }) as Attempt;
const CAPS = { max_cost_usd: 12, max_trial_cost_usd: 5 };

test.each([1, 3])('a user has %i places for paid trials, whichever runs ask', async (jobs) => {
  const onWait = vi.fn();
  const [first, ...others] = await Promise.all(Array.from({ length: jobs }, () => takePlace(jobs, onWait)));
  const next = takePlace(jobs, onWait);
  expect(await isPending(next)).toBe(true);
  expect(onWait).toHaveBeenCalledOnce();
  first?.release();
  for (const lock of [await next, ...others]) lock.release();
});

test("each trial under way holds its own cap against the run's", async () => {
  const spending = new Spending(new Run(makeFolder(), 'run'));
  expect([await spending.hold(1, CAPS), await spending.hold(2, CAPS)]).toEqual([5, 5]);
  const third = spending.hold(3, CAPS);
  expect(await isPending(third)).toBe(true);
  spending.note('a', attempt(2));
  spending.release(1);
  expect(await third).toBe(5);
});

test('the last trial gets what is left, and none starts that the dearest so far would not fit', async () => {
  const spending = new Spending(new Run(makeFolder(), 'run'));
  spending.note('a', attempt(4));
  spending.note('b', attempt(null));
  expect(await spending.hold(3, CAPS)).toBe(4);
  spending.note('c', attempt(1));
  spending.release(3);
  expect(await spending.hold(4, CAPS)).toBeNull();
});

test('near the cap, a later trial never takes the money of an earlier one', async () => {
  const spending = new Spending(new Run(makeFolder(), 'run'));
  spending.note('a', attempt(4));
  spending.queue(2);
  const later = spending.hold(3, CAPS);
  expect(await isPending(later)).toBe(true);
  expect(await spending.hold(2, CAPS)).toBe(5);
  spending.note('b', attempt(5));
  spending.release(2);
  expect(await later).toBeNull();
});

test('an attempt that gave no result is charged what it was last known to cost', async () => {
  const spending = new Spending(new Run(makeFolder(), 'run'));
  spending.note('a', attempt(3));
  spending.note('b', { ...attempt(null), cost_at_least_usd: 4.5 });
  expect(await spending.hold(3, CAPS)).toBe(4.5);
});

test("a ladder's jobs share a budget that has room for only one whole cap", async () => {
  const spending = new Spending(new Run(makeFolder(), 'run'));
  for (const label of 'abcde') spending.note(label, attempt(1));
  const hold = (trial: number) =>
    spending.hold(trial, { max_cost_usd: 60, max_trial_cost_usd: 40 }, undefined, 4);
  expect(await Promise.all([6, 7, 8, 9].map(hold))).toEqual([11, 11, 11, 11]);
});
