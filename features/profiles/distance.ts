import { COUNTERS, type Counter } from '../../core/rules/style/counters.ts';
import { bandOf } from '../../core/rules/style/terms.ts';
import { meansOf, type Fingerprint } from './profile.ts';

/** One counter's difference from the target at each of the target's prompts, in the target's bands. */
export interface Gaps {
  counter: Counter;
  byPrompt: (number | undefined)[];
}

export function gapsBetween(target: Fingerprint, arm: Fingerprint): Gaps[] {
  const means = meansOf(target);
  return COUNTERS.flatMap((counter) => {
    const band = bandOf(target, counter, means[counter]);
    const byPrompt = Object.entries(target.replies).map(([prompt, { [counter]: wanted }]) => {
      const found = arm.replies[prompt]?.[counter];
      return wanted === undefined || found === undefined ? undefined : (found - wanted) / band;
    });
    return band > 0 ? [{ counter, byPrompt }] : [];
  });
}

/**
 * The mean over counters of the squared true gap, estimated from the prompts at `picks`. Squaring a
 * sample mean would add its noise to the distance, so only products of different picks are averaged.
 * The estimate is then unbiased, and can be negative.
 */
export function squaredDistance(gaps: Gaps[], picks: number[]): number {
  let total = 0;
  for (const { byPrompt } of gaps) {
    let [n, sum, squares] = [0, 0, 0];
    for (const pick of picks) {
      const gap = byPrompt[pick];
      if (gap === undefined) continue;
      n += 1;
      sum += gap;
      squares += gap * gap;
    }
    if (n > 1) total += (sum * sum - squares) / (n * (n - 1));
  }
  return total / Math.max(1, gaps.length);
}
