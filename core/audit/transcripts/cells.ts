import { cachedLocalDay, includesDay, type Period } from '../days.ts';
import { sumCounts, type Counts } from '../totals.ts';
import type { Setting } from './digest.ts';
import { projectPaths, type Source } from './ledger.ts';
import { isStopEvent } from './record.ts';

/** What happened in one transcript, on one day, under one setting. Every breakdown is a sum of cells. */
export interface Cell extends Setting {
  day: string;
  project: string;
  counts: Counts;
  /** When its turns and messages happened. */
  times: number[];
}

export interface HookBlocks {
  event: string;
  hook: string | null;
  blocks: number;
  /** Hooks that block the same stop share its extra turns evenly, so these add up to the totals. */
  extra_turns: number;
  extra_turn_tokens: number;
}

/** Counts the period's records. Copies must have been removed. */
export function countCells(sources: Source[], period: Period): { cells: Cell[]; blocks: HookBlocks[] } {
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

    for (const [, at, setting, blocked, input, cacheWrite, cacheRead, output, sideCall] of digest.turns) {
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
