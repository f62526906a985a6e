import { seededRandom } from '../../core/random.ts';
import type { Counter } from '../../core/rules/style/counters.ts';
import { momentsOf, type Interval } from '../../core/rules/style/statistics.ts';
import { CONSTANTS } from '../../core/rules/style/terms.ts';
import { gapsBetween, squaredDistance, type Gaps } from './distance.ts';
import type { Fingerprint } from './profile.ts';

const RESAMPLES = 2000;
/** Distances are comparable only if they come from much the same prompts. */
const LEAST_SHARED = 0.8;

type Named = Pick<Fingerprint, 'run_id' | 'arm' | 'setting'>;

export interface RankedArm extends Named {
  rank: number;
  rank_interval_90: Interval;
  /** The root mean square of the counters' gaps, in the profile's bands. */
  distance: number;
  interval_90: Interval;
  /** The share of resamples in which this arm came first. */
  closest_share: number;
  prompts: number;
  largest_gap: { counter: Counter; bands: number } | null;
}

export interface Ranking {
  ranked: RankedArm[];
  not_ranked: (Named & { reason: string })[];
}

/** Ranks arms by distance to a profile. The uncertainty comes from resampling prompts, alike for every arm. */
export function rankArms(target: Fingerprint, arms: Fingerprint[]): Ranking {
  const others = arms.filter(({ run_id, arm }) => run_id !== target.run_id || arm !== target.arm);
  const prompts = Object.keys(target.replies).map((_, index) => index);
  const random = seededRandom('profile');
  const resamples = Array.from({ length: RESAMPLES }, () => prompts.map(() => random.below(prompts.length)));

  const measured = others
    .filter((arm) => !whyNotComparable(target, arm))
    .map((arm) => {
      const gaps = gapsBetween(target, arm);
      const estimate = squaredDistance(gaps, prompts);
      const draws = resamples.map((picks) => squaredDistance(gaps, picks));
      // A prompt drawn twice is multiplied by itself, which brings the bias back. It is taken out again.
      const bias = momentsOf(draws).mean - estimate;
      return { arm, gaps, estimate, draws: draws.map((draw) => draw - bias) };
    })
    .sort((a, b) => a.estimate - b.estimate);

  const ranked = measured.map(({ arm, gaps, estimate, draws }): RankedArm => {
    const places = draws.map((own, n) =>
      placeAmong(
        measured.map((other) => other.draws[n] ?? own),
        own,
      ),
    );
    return {
      ...named(arm),
      rank: placeAmong(
        measured.map((other) => other.estimate),
        estimate,
      ).best,
      rank_interval_90: [
        percentile(
          places.map(({ best }) => best),
          0.05,
        ),
        percentile(
          places.map(({ worst }) => worst),
          0.95,
        ),
      ],
      distance: root(estimate),
      interval_90: [root(percentile(draws, 0.05)), root(percentile(draws, 0.95))],
      closest_share: momentsOf(places.map(({ best, worst }) => (best === 1 ? 1 / worst : 0))).mean,
      prompts: sharedPrompts(target, arm),
      largest_gap: largestGap(gaps),
    };
  });
  const not_ranked = others.flatMap((arm) => {
    const reason = whyNotComparable(target, arm);
    return reason ? [{ ...named(arm), reason }] : [];
  });
  return { ranked, not_ranked };
}

function whyNotComparable(target: Fingerprint, arm: Fingerprint): string | undefined {
  if (arm.rehearsal !== target.rehearsal)
    return "A rehearsal's scripted replies are never compared with a model's.";
  if (arm.counters_version !== target.counters_version)
    return 'Another version of the counters measured it. Save the profile from a run of the same release.';
  const [shared, all] = [sharedPrompts(target, arm), Object.keys(target.replies).length];
  const needed = Math.max(CONSTANTS.fewest_prompts, Math.ceil(LEAST_SHARED * all));
  return shared < needed
    ? `It answered ${shared} of the profile's ${all} prompts, and ${needed} are needed.`
    : undefined;
}

function sharedPrompts(target: Fingerprint, arm: Fingerprint): number {
  return Object.keys(target.replies).filter((prompt) => prompt in arm.replies).length;
}

/** Arms that tie share a range of places. */
function placeAmong(all: number[], own: number): { best: number; worst: number } {
  return { best: 1 + all.filter((x) => x < own).length, worst: all.filter((x) => x <= own).length };
}

function largestGap(gaps: Gaps[]): RankedArm['largest_gap'] {
  const [largest] = gaps
    .map(({ counter, byPrompt }) => ({
      counter,
      bands: momentsOf(byPrompt.filter((gap) => gap !== undefined)).mean,
    }))
    .sort((a, b) => Math.abs(b.bands) - Math.abs(a.bands));
  return largest?.bands ? largest : null;
}

function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(share * values.length)] ?? NaN;
}

const named = ({ run_id, arm, setting }: Named): Named => ({ run_id, arm, setting });
const root = (squared: number) => Math.sqrt(Math.max(0, squared));
