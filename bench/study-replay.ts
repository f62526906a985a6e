// Drives the product's own study rule, with its defaults, over a file of published outcomes.
import { parseArgs } from 'node:util';
import * as z from 'zod';
import { printJson, reportFailure } from '../client/terminal/output.ts';
import { InputError } from '../core/errors.ts';
import { normal, seededRandom } from '../core/random.ts';
import { study } from '../core/rules/study/rule.ts';
import { play, registerStudy, tasksNamed, type World } from '../test/support/studies.ts';
import { byTask, readOutcomes } from './outcomes.ts';

const Arguments = z.object({
  positionals: z.tuple([z.string(), z.string(), z.string()]),
  values: z.object({
    /** Makes costs up, for a file that has none. */
    'cost-ratio': z.coerce.number().positive().optional(),
    /** Every baseline trial is a kept one, and so is free. */
    stored: z.boolean().default(false),
    /** The share of tasks that neither arm can pass. */
    unfair: z.coerce.number().min(0).max(1).default(0),
    studies: z.coerce.number().int().positive().default(2000),
  }),
});

/** The spread of made-up costs, as log standard deviations. */
const [PAIR_SPREAD, TRIAL_SPREAD] = [0.8, 0.35];

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const mean = (values: number[]) => sum(values) / values.length;

function readArguments() {
  try {
    return Arguments.parse(
      parseArgs({
        allowPositionals: true,
        options: {
          'cost-ratio': { type: 'string' },
          stored: { type: 'boolean' },
          unfair: { type: 'string' },
          studies: { type: 'string' },
        },
      }),
    );
  } catch {
    throw new InputError({
      problem: 'The arguments are not understood.',
      remedy:
        'Give FILE BASELINE CANDIDATE [--cost-ratio R] [--stored] [--unfair SHARE] [--studies N], with a SHARE from 0 to 1.',
    });
  }
}

function replay() {
  const {
    positionals: [file, ...settings],
    values: { 'cost-ratio': ratio, stored, unfair, studies },
  } = readArguments();
  const outcomes = byTask(readOutcomes(file), settings);
  const baselineCosts = outcomes.flatMap(([rows = []]) => {
    const costs = rows.flatMap(({ cost_usd }) => cost_usd ?? []);
    return costs.length > 0 ? [mean(costs)] : [];
  });
  if (!ratio && baselineCosts.length === 0)
    throw new InputError({ problem: `${file} has no costs.`, remedy: 'Give --cost-ratio.' });
  const unit = ratio ? 1 : mean(baselineCosts);

  const random = seededRandom('replay');
  const noise = (sd: number) => Math.exp(sd * normal(random) - sd ** 2 / 2);
  let [size, isFair] = [1, true];
  const world: World = ({ number, arm, task }) => {
    const isBaseline = arm === 'high';
    const rows = outcomes[Number(task.replace('task', ''))]?.[isBaseline ? 0 : 1] ?? [];
    const { passed = false, turns = null, cost_usd = null } = rows[random.below(rows.length)] ?? {};
    // Each pair draws for itself, as from a suite in which that share is unfair.
    if (number % 2 === 1) [size, isFair] = [noise(PAIR_SPREAD), random.uniform() >= unfair];
    return {
      passed: passed && isFair,
      turns,
      model_calls: turns ?? 0,
      cost_estimate_usd: ratio ? size * (isBaseline ? 1 : ratio) * noise(TRIAL_SPREAD) : cost_usd,
      ...(stored && isBaseline && { kept_from: 'earlier' }),
    };
  };

  const tasks = tasksNamed(outcomes.length);
  const results = Array.from({ length: studies }, (_, index) => {
    const { verdict, trials } = play(study, registerStudy({ seed: String(index), tasks }), world);
    const paid = trials.filter(({ kept_from }) => !kept_from);
    const spend = sum(paid.map(({ cost_estimate_usd }) => cost_estimate_usd ?? 0)) / unit;
    return { switched: Number(verdict.approved !== null), trials: paid.length, spend };
  });
  const figure = (key: 'switched' | 'trials' | 'spend') =>
    Number(mean(results.map((result) => result[key])).toFixed(3));
  return { switch_rate: figure('switched'), mean_trials: figure('trials'), mean_spend: figure('spend') };
}

try {
  printJson(replay());
} catch (error) {
  process.exitCode = reportFailure(error, false);
}
