import { armsOf } from '../../experiment/plan.ts';
import { seededRandom, type Random } from '../../random.ts';
import { costPerSolved, rounded, type Interval } from '../study/figures.ts';
import { StudyOptions, WORTHWHILE_SAVING } from '../study/terms.ts';
import { NO_SUMS, type ComparePlan, type Sums, type Tally } from './procedure.ts';

/** One arm of a ladder, with 90% intervals. */
export interface Rung {
  name: string;
  trials: number;
  passed: number;
  /** Trials that failed by reaching a limit. */
  cut: number;
  /** Trials whose cost was never reported, which the costs leave out. */
  unpriced: number;
  pass_rate: Interval;
  /** Of a trial. */
  cost_usd: Interval | null;
  cost_per_solved_usd: number | null;
  /** The arms that are better on passes or on cost by more than the intervals allow, and no worse on the other. */
  beaten_by: string[];
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** For a tally of at least one pair. The baseline comes first. */
export function rungsOf(plan: ComparePlan, { pairs, tasks }: Tally): Rung[] {
  const rungs = armsOf(plan).map(({ name }, index) => {
    const groups = tasks.map(({ trials, arms }) => ({ trials, ...(arms[index] ?? NO_SUMS) }));
    const total = (key: keyof Sums) => sum(groups.map((group) => group[key]));
    const interval = (samples: Sample[], highest: number) =>
      meanOverTasks(samples, highest, plan.terms.resamples, seededRandom(plan.seed, 'resample'));
    const costs = groups.flatMap(({ priced, usd }) => (priced > 0 ? [{ count: priced, total: usd }] : []));
    const dearest = Math.max(...costs.map(({ count, total }) => total / count));
    // Costs have a long tail, which a few tasks seldom reach.
    const cost_usd = costs.length > 0 ? interval(costs, 2 * dearest) : null;
    return {
      name,
      trials: pairs,
      passed: total('passed'),
      cut: total('cut'),
      unpriced: pairs - total('priced'),
      pass_rate: interval(
        groups.map(({ trials, passed }) => ({ count: trials, total: passed })),
        1,
      ),
      cost_usd,
      cost_per_solved_usd: costPerSolved(cost_usd?.estimate ?? null, total('passed') / pairs),
    };
  });
  return rungs.map((rung) => ({
    ...rung,
    beaten_by: rungs
      .filter(
        ({ passed, pass_rate, cost_usd }) =>
          passed >= rung.passed &&
          cost_usd &&
          rung.cost_usd &&
          cost_usd.estimate < rung.cost_usd.estimate &&
          (pass_rate.low > rung.pass_rate.high || cost_usd.high < rung.cost_usd.low),
      )
      .map(({ name }) => name),
  }));
}

/** A candidate's figures less the baseline's on the same tasks, with 90% intervals. */
export interface Difference {
  name: string;
  pass_rate: Interval;
  /** Of a trial, on the tasks where both reported a cost. */
  cost_usd: Interval | null;
}

export function differencesOf(plan: ComparePlan, { tasks }: Tally): Difference[] {
  /** Shifted so that they lie from 0 to twice `widest`, and shifted back. */
  const interval = (samples: Sample[], widest: number): Interval => {
    const shifted = samples.map(({ count, total }) => ({ count, total: total + count * widest }));
    const random = seededRandom(plan.seed, 'resample');
    const { low, high } = meanOverTasks(shifted, 2 * widest, plan.terms.resamples, random);
    const estimate = sum(samples.map(({ total }) => total)) / sum(samples.map(({ count }) => count));
    return { estimate: rounded(estimate), low: rounded(low - widest), high: rounded(high - widest) };
  };
  return plan.candidates.map(({ name }, index) => {
    const pairs = tasks.map(({ trials, arms }) => ({
      count: trials,
      base: arms[0] ?? NO_SUMS,
      own: arms[index + 1] ?? NO_SUMS,
    }));
    const passes = pairs.map(({ count, base, own }) => ({ count, total: own.passed - base.passed }));
    const costs = pairs
      .filter(({ base, own }) => base.priced > 0 && own.priced > 0)
      .map(({ count, base, own }) => ({
        count,
        total: count * (own.usd / own.priced - base.usd / base.priced),
      }));
    const widest = Math.max(...costs.map(({ count, total }) => Math.abs(total / count)));
    return {
      name,
      pass_rate: interval(passes, 1),
      cost_usd: costs.length > 0 ? interval(costs, 2 * widest) : null,
    };
  });
}

/** The trials of one task: how many, and the sum of their values. */
interface Sample {
  count: number;
  total: number;
}

/**
 * Resamples tasks, by random weights, since repeats of one task are not independent. Each bound allows for one more
 * task at its extreme, 0 or `highest`. Without it, a few tasks that all passed would claim certainty.
 */
function meanOverTasks(samples: Sample[], highest: number, resamples: number, random: Random): Interval {
  const weight = () => -Math.log(1 - random.uniform());
  const trials = sum(samples.map(({ count }) => count));
  const draws = Array.from({ length: resamples }, () => {
    const unseen = (weight() * trials) / samples.length;
    let [total, count] = [0, unseen];
    for (const sample of samples) {
      const share = weight();
      total += share * sample.total;
      count += share * sample.count;
    }
    return { low: total / count, high: (total + unseen * highest) / count };
  });
  const quantile = (key: 'low' | 'high', share: number) =>
    rounded(Float64Array.from(draws, (draw) => draw[key]).sort()[Math.floor(share * resamples)] ?? NaN);
  return {
    estimate: rounded(sum(samples.map(({ total }) => total)) / trials),
    low: quantile('low', 0.05),
    high: quantile('high', 0.95),
  };
}

/**
 * The candidate that solves a task for least, of those that a study could approve. One that is far into the margin
 * would take long to show, so it is named only if there is no other.
 */
export function bestRung([baseline, ...candidates]: Rung[]): Rung | undefined {
  const { pass_margin } = StudyOptions.parse({});
  if (!baseline?.cost_usd || baseline.pass_rate.estimate < 2 * pass_margin) return undefined;
  const dearest = (1 - WORTHWHILE_SAVING) * baseline.cost_usd.estimate;
  const cheaper = candidates
    .filter(({ cost_usd }) => cost_usd && cost_usd.estimate <= dearest)
    .sort((a, b) => (a.cost_per_solved_usd ?? Infinity) - (b.cost_per_solved_usd ?? Infinity));
  const within = (margin: number) =>
    cheaper.find(({ passed, trials }) => (baseline.passed - passed) / trials < margin);
  return within(pass_margin / 2) ?? within(pass_margin);
}

/** The names of the tasks that tell no arms apart. */
export function uninformativeTasks({ tasks }: Tally): { unsolved: string[]; always_solved: string[] } {
  const where = (passes: (trials: number) => number) =>
    tasks
      .filter(({ trials, arms }) => arms.every(({ passed }) => passed === passes(trials)))
      .map(({ name }) => name);
  return { unsolved: where(() => 0), always_solved: where((trials) => trials) };
}
