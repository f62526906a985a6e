// How often a ladder's 90% intervals hold the truth, on suites drawn from a file of published outcomes.
//   npm run bench:ladder -- FILE
import { printTable } from '../client/terminal/output.ts';
import { seededRandom } from '../core/random.ts';
import { tallyOf } from '../core/rules/compare/procedure.ts';
import { compare } from '../core/rules/compare/rule.ts';
import { rungsOf } from '../core/rules/compare/rungs.ts';
import type { Interval } from '../core/rules/study/figures.ts';
import { registerLadder } from '../test/support/ladders.ts';
import { armAt, play, tasksNamed } from '../test/support/studies.ts';
import { byTask, readOutcomes, type Row } from './outcomes.ts';

const LADDERS = 270;
const SIZES = [
  [5, 5],
  [10, 10],
  [10, 30],
  [20, 20],
  [40, 40],
] as const;

const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;
const percent = (share: number) => (Number.isNaN(share) ? '-' : `${(100 * share).toFixed(1)}%`);

const rows = readOutcomes(process.argv[2] ?? '');
/** The truth is a setting's mean over all of the file's tasks, of which a ladder meets a few. */
const settings = [...new Set(rows.map(({ setting }) => setting))].map((setting) => {
  const all = byTask(rows, [setting]).flat();
  const truth = (value: (row: Row) => number | null) =>
    mean(all.map((task) => mean(task.flatMap((row) => value(row) ?? []))).filter(Number.isFinite));
  return { all, passRate: truth(({ passed }) => Number(passed)), usd: truth(({ cost_usd }) => cost_usd) };
});

function holds(interval: Interval | null, truth: number): number[] {
  return interval ? [Number(interval.low <= truth && truth <= interval.high)] : [];
}

printTable(
  ['Tasks', 'Trials each', 'Pass rate covered', 'Its width', 'Cost covered'],
  SIZES.map(([taskCount, pairs]) => {
    const random = seededRandom('ladder', taskCount, pairs);
    const found = Array.from({ length: LADDERS }, (_, index) => {
      const { all = [], passRate = NaN, usd = NaN } = settings[index % settings.length] ?? {};
      const suite = Array.from({ length: taskCount }, () => all[random.below(all.length)] ?? []);
      const plan = registerLadder(
        {},
        { seed: String(index), tasks: tasksNamed(taskCount), candidates: [armAt('low')] },
      );
      const { trials } = play(
        compare,
        { ...plan, terms: { resamples: 1 }, limits: { ...plan.limits, max_pairs: pairs } },
        (trial) => {
          const task = suite[Number(trial.task.replace('task', ''))] ?? [];
          const { passed = false, cost_usd = null } = task[random.below(task.length)] ?? {};
          return { passed, cost_estimate_usd: cost_usd };
        },
      );
      const tally = tallyOf({ ...plan, limits: { ...plan.limits, max_pairs: pairs } }, trials);
      return rungsOf(plan, tally).map(({ pass_rate, cost_usd }) => ({
        pass: holds(pass_rate, passRate),
        width: [pass_rate.high - pass_rate.low],
        cost: holds(cost_usd, usd),
      }));
    }).flat();
    const figures = (['pass', 'width', 'cost'] as const).map((key) =>
      percent(mean(found.flatMap((each) => each[key]))),
    );
    return [String(taskCount), String(pairs), ...figures];
  }),
);
