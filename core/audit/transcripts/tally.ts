import { localDay, type Period } from '../days.ts';
import { sumCounts, withRatios, type Totals } from '../totals.ts';
import { mostAtOnce } from './at-once.ts';
import { countCells, type Cell, type HookBlocks } from './cells.ts';
import { removeCopies, type Source } from './ledger.ts';

type Breakdown<Key extends string> = (Record<Key, string> & Totals)[];

export interface Tally {
  totals: Totals & { most_sessions_at_once: number };
  by_day: Breakdown<'day'>;
  by_project: Breakdown<'project'>;
  by_model: Breakdown<'model'>;
  by_effort: Breakdown<'effort'>;
  by_model_and_effort: Breakdown<'model' | 'effort'>;
  by_client_version: Breakdown<'version'>;
  blocks: HookBlocks[];
  /** About all transcripts, whatever the period. */
  transcripts: {
    files: number;
    oldest_day: string | null;
    newest_day: string | null;
    unreadable_lines: number;
    unknown_records: number;
  };
}

const UNRECORDED = 'not recorded';

export function tally(sources: Source[], period: Period): Tally {
  removeCopies(sources);
  const { cells, blocks } = countCells(sources, period);
  const digests = sources.map(({ digest }) => digest);
  const days = digests
    .flatMap(({ began, ended, turns }) => [began, ended, turns[0]?.[1] ?? null])
    .flatMap((at) => (at === null ? [] : [localDay(at)]))
    .sort();
  const sessions = groupBy(cells, ({ session }) => session).map((own) => own.flatMap(({ times }) => times));
  const largestFirst = (a: Totals, b: Totals) => b.total_tokens - a.total_tokens;
  const inOrder = new Intl.Collator('en', { numeric: true });

  return {
    totals: { ...totalOf(cells), most_sessions_at_once: mostAtOnce(sessions) },
    by_day: breakDown(cells, ['day']).sort((a, b) => inOrder.compare(a.day, b.day)),
    by_project: breakDown(cells, ['project']).sort(largestFirst),
    by_model: breakDown(cells, ['model']).sort(largestFirst),
    by_effort: breakDown(cells, ['effort']).sort(largestFirst),
    by_model_and_effort: breakDown(cells, ['model', 'effort']).sort(largestFirst),
    by_client_version: breakDown(cells, ['version']).sort((a, b) => inOrder.compare(a.version, b.version)),
    blocks: blocks
      .map((row) => ({
        ...row,
        extra_turns: Math.round(row.extra_turns * 100) / 100,
        extra_turn_tokens: Math.round(row.extra_turn_tokens),
      }))
      .sort((a, b) => b.extra_turn_tokens - a.extra_turn_tokens || b.blocks - a.blocks),
    transcripts: {
      files: sources.length,
      oldest_day: days[0] ?? null,
      newest_day: days.at(-1) ?? null,
      unreadable_lines: digests.reduce((sum, digest) => sum + digest.unreadable_lines, 0),
      unknown_records: digests.reduce((sum, digest) => sum + digest.unknown_records, 0),
    },
  };
}

function breakDown<Key extends 'day' | 'project' | 'model' | 'effort' | 'version'>(
  cells: Cell[],
  keys: Key[],
): Breakdown<Key> {
  const namesOf = (cell?: Cell) =>
    Object.fromEntries(keys.map((key) => [key, cell?.[key] ?? UNRECORDED])) as Record<Key, string>;
  return groupBy(cells, (cell) => keys.map((key) => cell[key]).join('\n')).map((group) => ({
    ...namesOf(group[0]),
    ...totalOf(group),
  }));
}

function totalOf(cells: Cell[]): Totals {
  const sessions = new Set(cells.map(({ session }) => session)).size;
  return withRatios({ ...sumCounts(cells.map(({ counts }) => counts)), sessions });
}

function groupBy(cells: Cell[], keyOf: (cell: Cell) => string): Cell[][] {
  const groups = new Map<string, Cell[]>();
  for (const cell of cells) {
    const key = keyOf(cell);
    if (!groups.get(key)?.push(cell)) groups.set(key, [cell]);
  }
  return [...groups.values()];
}
