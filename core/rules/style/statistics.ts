import jStat from 'jstat';
import * as z from 'zod';

/** A sample's size, mean and sum of squared deviations: all that a t test needs. */
export const Moments = z.object({ n: z.number().int(), mean: z.number(), squares: z.number() });
export type Moments = z.infer<typeof Moments>;

export const NO_VALUES: Moments = { n: 0, mean: 0, squares: 0 };

export type Interval = [low: number, high: number];

/** Welford's update. */
export function include({ n, mean, squares }: Moments, value: number): Moments {
  const next = mean + (value - mean) / (n + 1);
  return { n: n + 1, mean: next, squares: squares + (value - mean) * (value - next) };
}

export function momentsOf(values: number[]): Moments {
  return values.reduce(include, NO_VALUES);
}

/** Of the mean of two or more values. */
export function standardError({ n, squares }: Moments): number {
  // Equal differences would claim certainty. They are given the spread of a sample in which one value
  // is one count off, the least that whole counts can show.
  return squares < 1e-12 ? 1 / n : Math.sqrt(squares / (n - 1) / n);
}

/** Two-sided, for a true mean of zero. */
export function pValue(sample: Moments): number {
  return 2 * jStat.studentt.cdf(-Math.abs(sample.mean) / standardError(sample), sample.n - 1);
}

export function interval(sample: Moments, level: number): Interval {
  const margin = jStat.studentt.inv((1 + level) / 2, sample.n - 1) * standardError(sample);
  return [sample.mean - margin, sample.mean + margin];
}

/** The true mean that a two-sided test at `alpha` finds with the given power, by the central t approximation. */
export function detectable(sample: Moments, alpha: number, power: number): number {
  const quantile = (p: number) => jStat.studentt.inv(p, sample.n - 1);
  return (quantile(1 - alpha / 2) + quantile(power)) * standardError(sample);
}

/** Holm's step-down adjustment, in the order given. */
export function holm(pValues: number[]): number[] {
  const ascending = pValues.toSorted((a, b) => a - b);
  return pValues.map((own) =>
    Math.min(1, Math.max(...ascending.map((p, rank) => (p <= own ? p * (pValues.length - rank) : 0)))),
  );
}
