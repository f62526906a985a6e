import { stringify } from 'csv-stringify/sync';
import type { Results } from '../evidence/results.ts';
import { oneLine } from '../printable.ts';

const COLUMNS = [
  'run_id',
  'machine',
  'mode',
  'number',
  'label',
  'pair',
  'arm',
  'task',
  'attempt',
  'outcome',
  'passed',
  'reason',
  'turns',
  'model_calls',
  'total_tokens',
  'cost_estimate_usd',
  'wall_clock_minutes',
  'session_id',
  'client_version',
];

/** One row for every attempt, those that count for neither arm included. */
export function renderCsv({ run_id, machine, rehearsal, plan, trials, unfinished }: Results): string {
  const measures = [...new Set(trials.flatMap((trial) => Object.keys(trial.measures)))].filter(
    (name) => !COLUMNS.includes(name),
  );
  const rows = trials.flatMap(({ set_aside, ...trial }) => {
    const { number, label, pair, arm, task } = trial;
    return [
      ...set_aside.map((attempt) => ({ number, label, pair, arm, task, ...attempt })),
      {
        ...trial.measures,
        ...trial,
        attempt: set_aside.length + 1,
        outcome: trial.passed ? 'passed' : 'failed',
      },
    ];
  });
  return stringify(
    [...rows, ...unfinished].map((row) => ({
      ...row,
      run_id,
      machine,
      mode: rehearsal ? 'REHEARSAL' : 'real',
      metered: plan.metered,
    })),
    {
      header: true,
      columns: [...COLUMNS, ...(plan.metered ? ['metered'] : []), ...measures],
      escape_formulas: true,
      cast: { boolean: String, string: oneLine },
    },
  );
}
