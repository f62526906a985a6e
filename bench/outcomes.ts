// Published outcomes of coding agents, as a CSV file of task,setting,attempt,passed,cost_usd,turns, with no quoting.
import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { InputError } from '../core/errors.ts';

const Cell = z
  .string()
  .transform((text) => (text === '' ? null : Number(text)))
  .pipe(z.number().nonnegative().nullable());
const Row = z.object({
  task: z.string(),
  setting: z.string(),
  passed: z.enum(['0', '1']).transform((text) => text === '1'),
  cost_usd: Cell,
  turns: Cell,
});
export type Row = z.infer<typeof Row>;

export function readOutcomes(file: string): Row[] {
  const lines = readFileSync(file, 'utf8').trim().split('\n');
  const [header = [], ...cells] = lines.map((line) => line.split(',').map((cell) => cell.trim()));
  const rows = z
    .array(Row)
    .safeParse(cells.map((row) => Object.fromEntries(header.map((name, index) => [name, row[index]]))));
  if (rows.success) return rows.data;
  const [index, column] = rows.error.issues[0]?.path ?? [];
  throw new InputError({
    problem: `${file}, row ${Number(index) + 1}: ${String(column)} is missing or unreadable.`,
    remedy: 'Give the columns task, setting, passed (0 or 1), cost_usd and turns. The last two may be empty.',
  });
}

/** For each task that all these settings met, the rows of each of them. */
export function byTask(rows: Row[], settings: string[]): Row[][][] {
  const tasks = new Map(rows.map(({ task }) => [task, settings.map((): Row[] => [])]));
  for (const row of rows)
    settings.forEach((setting, index) => setting === row.setting && tasks.get(row.task)?.[index]?.push(row));
  const shared = [...tasks.values()].filter((arms) => arms.every(({ length }) => length > 0));
  if (shared.length > 0) return shared;
  throw new InputError({
    problem: `No task has outcomes of ${settings.join(' and ')}.`,
    remedy: `Choose among ${[...new Set(rows.map(({ setting }) => setting))].join(', ')}.`,
  });
}
