import { cachedLocalDay, includesDay, localDay, type Period } from '../../../features/audit/days.ts';
import { sumCounts, withRatios, type Counts, type Totals } from '../../../features/audit/totals.ts';
import type { Setting } from '../transcripts/digest.ts';
import { projectPaths, removeCopies, type Source } from '../transcripts/ledger.ts';
import { isStopEvent } from '../transcripts/record.ts';

/** A session that is silent for longer counts as closed until its next record. */
export const IDLE_MINUTES = 30;

/** The most sessions that were active at one moment, given the times of each one's records. */
function mostAtOnce(sessions: Iterable<number[]>): number {
  const changes: [at: number, change: 1 | -1][] = [];
  for (const times of sessions) {
    const sorted = Float64Array.from(times).sort();
    const apart = (a = -Infinity, b = Infinity) => b - a > IDLE_MINUTES * 60_000;
    sorted.forEach((at, index) => {
      if (apart(sorted[index - 1], at)) changes.push([at, 1]);
      if (apart(at, sorted[index + 1])) changes.push([at, -1]);
    });
  }
  let open = 0;
  let most = 0;
  for (const [, change] of changes.sort((a, b) => a[0] - b[0] || b[1] - a[1]))
    most = Math.max(most, (open += change));
  return most;
}

/** What happened in one transcript, on one day, under one setting. Every breakdown is a sum of cells. */
interface Cell extends Setting {
  day: string;
  project: string;
  counts: Counts;
  /** When its turns and messages happened. */
  times: number[];
}

interface HookBlocks {
  event: string;
  hook: string | null;
  blocks: number;
  /** Hooks that block the same stop share its extra turns evenly, so these add up to the totals. */
  extra_turns: number;
  extra_turn_tokens: number;
}

/** Counts the period's records. Copies must have been removed. */
function countCells(sources: Source[], period: Period): { cells: Cell[]; blocks: HookBlocks[] } {
  const dayOf = cachedLocalDay();
  const paths = projectPaths(sources);
  const zero = sumCounts([]);
  const cells: Cell[] = [];
  const hooks = new Map<string, HookBlocks>();
  const rowOf = ({ event, hook }: Pick<HookBlocks, 'event' | 'hook'>) => {
    const key = `${event} ${hook}`;
    const row = hooks.get(key) ?? { event, hook, blocks: 0, extra_turns: 0, extra_turn_tokens: 0 };
    hooks.set(key, row);
    return row;
  };

  for (const { folder, digest } of sources) {
    const own: Cell[][] = digest.settings.map(() => []);
    const cellAt = (at: number, index: number): Cell | undefined => {
      const day = dayOf(at);
      const setting = digest.settings[index];
      if (!setting || !includesDay(period, day)) return undefined;
      let cell = own[index]?.findLast((known) => known.day === day);
      if (!cell) {
        cell = { ...setting, day, project: paths.get(folder) ?? folder, counts: { ...zero }, times: [] };
        own[index]?.push(cell);
        cells.push(cell);
      }
      cell.times.push(at);
      return cell;
    };
    const blamed = digest.blocks.map(() => ({ turns: 0, tokens: 0 }));

    for (const [, at, setting, blocked, input, cacheWrite, cacheRead, output, , sideCall] of digest.turns) {
      const cell = cellAt(at, setting);
      if (!cell) continue;
      const { counts } = cell;
      const tokens = input + cacheWrite + cacheRead + output;
      const turns = sideCall ? 0 : 1;
      counts.assistant_turns += turns;
      counts.subagent_turns += cell.subagent ? turns : 0;
      counts.input_tokens += input;
      counts.cache_write_tokens += cacheWrite;
      counts.cache_read_tokens += cacheRead;
      counts.output_tokens += output;
      counts.total_tokens += tokens;
      const blame = blocked < 0 ? undefined : blamed[blocked];
      if (!blame) continue;
      counts.extra_turns += turns;
      counts.extra_turn_tokens += tokens;
      blame.turns += turns;
      blame.tokens += tokens;
    }
    for (const [, at, setting] of digest.messages) {
      const cell = cellAt(at, setting);
      if (cell) cell.counts.user_messages += 1;
    }
    digest.blocks.forEach((group, index) => {
      const { turns = 0, tokens = 0 } = blamed[index] ?? {};
      for (const block of group) {
        const cell = block.copy ? undefined : cellAt(block.at, block.setting);
        if (!cell && turns === 0) continue;
        const row = rowOf(block);
        row.extra_turns += turns / group.length;
        row.extra_turn_tokens += tokens / group.length;
        if (!cell) continue;
        row.blocks += 1;
        if (!isStopEvent(block.event)) continue;
        cell.counts.stop_blocks += 1;
        cell.counts.blocked_stops += Number(block === group[0]);
      }
    });
  }
  return { cells, blocks: [...hooks.values()] };
}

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
