// Codex reports tokens and no cost, so a trial's cost is worked out from list prices.
import { ListPrices } from '../../core/experiment/arm.ts';
import { readUserSettings } from '../../host/system/settings.ts';

/** OpenAI's standard rates of December 2026, in dollars for a million tokens: input, cached input, cache write, output. */
const LISTED: Record<string, [number, number, number, number]> = {
  'gpt-6.3-astra': [8, 0.4, 10, 40],
  'gpt-6.2-astra': [8, 0.4, 10, 40],
  'gpt-6.2-sol': [2, 0.1, 2.5, 10],
  'gpt-6.1-sol': [2, 0.1, 2.5, 10],
  'gpt-6.1-terra': [1, 0.05, 1.25, 5],
  'gpt-6-astra': [10, 1, 12.5, 50],
  'gpt-6-sol': [2, 0.2, 2.5, 10],
  'gpt-6-luna': [0.1, 0.01, 0.125, 0.5],
  'gpt-5.6-sol': [4, 0.4, 5, 20],
  'gpt-5.6-terra': [2, 0.2, 2.5, 12],
  'gpt-5.6-luna': [0.2, 0.02, 0.25, 1.2],
  'gpt-5.5': [5, 0.5, 5, 30],
};

/** A request with more input than this costs more, all of it. */
const LONG_CONTEXT = { above_tokens: 272_000, input_times: 2, output_times: 1.5 };

/** The user's own come first. Null for a model that has none. */
export function pricesOf(model: string): ListPrices | null {
  const own = new Map(Object.entries(readUserSettings().prices ?? {})).get(model);
  if (own)
    return {
      ...own,
      cached_input: own.cached_input ?? own.input,
      cache_write: own.cache_write ?? own.input,
      long_context: LONG_CONTEXT,
    };
  const listed = new Map(Object.entries(LISTED)).get(model);
  if (!listed) return null;
  const [input, cached_input, cache_write, output] = listed;
  return { input, cached_input, cache_write, output, long_context: LONG_CONTEXT };
}

/** Of one request. Its cached and written tokens are among its input, and its reasoning among its output. */
export interface Tokens {
  inputTokens: number;
  cachedInputTokens: number;
  cacheWriteInputTokens: number;
  outputTokens: number;
}

export function costUsd(tokens: Tokens, prices: ListPrices): number {
  const { inputTokens, cachedInputTokens, cacheWriteInputTokens, outputTokens } = tokens;
  const input =
    Math.max(0, inputTokens - cachedInputTokens - cacheWriteInputTokens) * prices.input +
    cachedInputTokens * prices.cached_input +
    cacheWriteInputTokens * prices.cache_write;
  const { above_tokens, input_times, output_times } = prices.long_context;
  const isLong = inputTokens > above_tokens;
  return (
    (input * (isLong ? input_times : 1) + outputTokens * prices.output * (isLong ? output_times : 1)) / 1e6
  );
}
