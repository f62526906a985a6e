import { expect, test } from 'vitest';
import { DAY_MS } from '../../../core/input/date.ts';
import { isThirdKeepAfterUse } from '../../../features/watch/news.ts';
import { whatDiffers } from '../../../host/machine/freshness.ts';
import { whenTrialsFit } from '../../../host/run/spending.ts';

test.each([
  ['UK', false],
  ['UKK', false],
  ['UKKK', true],
  ['KUKKK', true],
  ['UKKKK', false],
  ['KKK', false],
  ['UKUKK', false],
])('after %s there is news: %s', (letters, news) => {
  expect(
    isThirdKeepAfterUse(letters.split('').map((letter) => (letter === 'U' ? 'USE_MEDIUM' : 'KEEP_HIGH'))),
  ).toBe(news);
});

test('trials fit under the weekly cap once enough old ones are a week past', () => {
  const started = [1, 4, 5, 6].map((day) => day * DAY_MS);
  const now = 10 * DAY_MS;
  expect(whenTrialsFit(started, 4, 1, now)).toBe(now);
  expect(whenTrialsFit(started, 4, 3, now)).toBe(12 * DAY_MS);
  expect(whenTrialsFit(started, 4, 5, now)).toBeNull();
});

test('a verdict goes stale when an alias comes to mean another model', () => {
  const conditions = (model: string) => ({
    client_version: '2.1.358',
    applied: { high: { model, effort: 'high' } },
  });
  expect(whatDiffers(conditions('a'), conditions('a'))).toEqual([]);
  expect(whatDiffers(conditions('a'), conditions('b'))).toEqual([
    'high was a at high effort and is now b at high effort',
  ]);
});
