import { expect, it } from 'vitest';
import { simulatedAnswers } from '../../../bench/style-model.ts';
import { fingerprintsOf } from '../../../features/profiles/profile.ts';
import { rankArms } from '../../../features/profiles/ranking.ts';
import { numbered, playStyle, stylePlan, type Answer } from '../../support/style.ts';

const fingerprint = (run_id: string, answer: Answer, prompts = numbered(24)) =>
  fingerprintsOf(playStyle(stylePlan({ prompts }, { run_id, seed: run_id }), answer))[1]!;
const noisy = (name: string, words: number) =>
  fingerprint(name, simulatedAnswers({ noise: 0.2, words }, 1, name));

it('ranks by distance, names the largest gap, and leaves out the profile itself', () => {
  const target = noisy('target', 1);
  const { ranked } = rankArms(target, [noisy('far', 2.5), target, noisy('twin', 1), noisy('near', 0.4)]);
  expect(ranked.map(({ rank, run_id }) => `${rank} ${run_id}`)).toEqual(['1 twin', '2 near', '3 far']);
  expect(ranked[0]?.closest_share).toBeGreaterThan(0.95);
  expect(ranked[0]?.interval_90[0]).toBe(0);
  expect(ranked[2]?.largest_gap?.counter).toBe('words');
  for (const { distance, interval_90 } of ranked.slice(1)) {
    expect(interval_90[0]).toBeLessThan(distance);
    expect(interval_90[1]).toBeGreaterThan(distance);
  }
});

it('measures in bands of the target, matching prompts by their text', () => {
  const target = fingerprint('target', ({ index }) => ({ hedges: index % 2 }));
  const arm = fingerprint(
    'arm',
    ({ index }) => ({ hedges: (23 - index) % 2, words: 160 }),
    numbered(24).reverse(),
  );
  expect(rankArms(target, [arm]).ranked[0]).toMatchObject({
    distance: expect.closeTo(Math.sqrt(3 ** 2 / 11), 9),
    largest_gap: { counter: 'words', bands: 3 },
  });
});

it('does not pick a winner between arms that it cannot tell apart', () => {
  const { ranked } = rankArms(noisy('target', 1), [noisy('a', 1), noisy('b', 1)]);
  expect(ranked.map((arm) => arm.rank_interval_90)).toEqual([
    [1, 2],
    [1, 2],
  ]);
  const tied = rankArms(
    fingerprint('target', () => ({})),
    ['a', 'b'].map((name) => fingerprint(name, () => ({}))),
  );
  expect(tied.ranked).toMatchObject(
    Array(2).fill({ rank: 1, distance: 0, closest_share: 0.5, largest_gap: null }),
  );
});

it('says why an arm is not ranked', () => {
  const arm = noisy('arm', 1);
  const { ranked, not_ranked } = rankArms(noisy('target', 1), [
    fingerprint('failing', ({ index }) => (index < 5 ? 'failed' : {})),
    { ...arm, rehearsal: true },
    { ...arm, counters_version: arm.counters_version + 1 },
  ]);
  expect(ranked).toEqual([]);
  expect(not_ranked.map(({ reason }) => reason)).toEqual([
    "It answered 19 of the profile's 24 prompts, and 20 are needed.",
    expect.stringMatching(/rehearsal/),
    expect.stringMatching(/version of the counters/),
  ]);
});
