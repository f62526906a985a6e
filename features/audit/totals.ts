import * as z from 'zod';

const Count = z.number().nonnegative();

/** Figures that add up, over days or over machines. */
export const Counts = z.object({
  sessions: Count,
  assistant_turns: Count,
  subagent_turns: Count,
  user_messages: Count,
  input_tokens: Count,
  cache_write_tokens: Count,
  cache_read_tokens: Count,
  output_tokens: Count,
  total_tokens: Count,
  /** One for each hook that objected to a stop. */
  stop_blocks: Count,
  /** One for each stop, however many hooks objected. */
  blocked_stops: Count,
  extra_turns: Count,
  extra_turn_tokens: Count,
});
export type Counts = z.infer<typeof Counts>;

export const Totals = Counts.extend({
  cache_reads_per_turn: Count.nullable(),
  turns_per_message: Count.nullable(),
});
export type Totals = z.infer<typeof Totals>;

const COUNTED = Counts.keyof().options;

export const TOTAL_LABELS: Record<keyof Totals, string> = {
  sessions: 'Sessions',
  assistant_turns: 'Assistant turns',
  subagent_turns: 'Turns by subagents',
  user_messages: 'User messages',
  turns_per_message: 'Turns per message',
  input_tokens: 'Input tokens',
  cache_write_tokens: 'Cache-write tokens',
  cache_read_tokens: 'Cache-read tokens',
  output_tokens: 'Output tokens',
  total_tokens: 'All tokens',
  cache_reads_per_turn: 'Cache reads per turn',
  stop_blocks: 'Stop-hook blocks',
  blocked_stops: 'Stops blocked',
  extra_turns: 'Extra turns after blocks',
  extra_turn_tokens: 'Tokens in extra turns',
};
export const TOTAL_KEYS = Object.keys(TOTAL_LABELS) as (keyof Totals)[];

export function sumCounts(parts: Counts[]): Counts {
  return Counts.parse(
    Object.fromEntries(COUNTED.map((key) => [key, parts.reduce((sum, part) => sum + part[key], 0)])),
  );
}

export function withRatios(counts: Counts): Totals {
  const ratio = (part: number, whole: number) =>
    whole === 0 ? null : Math.round((100 * part) / whole) / 100;
  return {
    ...counts,
    cache_reads_per_turn: ratio(counts.cache_read_tokens, counts.assistant_turns),
    turns_per_message: ratio(counts.assistant_turns, counts.user_messages),
  };
}
