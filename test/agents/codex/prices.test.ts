import { expect, test } from 'vitest';
import { costUsd, pricesOf } from '../../../agents/codex/prices.ts';
import { AGENTS } from '../../../core/experiment/agents.ts';

test.each([
  ['each kind of token has its price', 200_000, 0.1 + 0.01 + 0.125 + 0.1],
  ['a long request costs more, all of it', 300_000, 2 * (0.3 + 0.01 + 0.125) + 1.5 * 0.1],
])('%s', (_claim, inputTokens, usd) => {
  const tokens = {
    inputTokens,
    cachedInputTokens: 100_000,
    cacheWriteInputTokens: 50_000,
    outputTokens: 10_000,
  };
  expect(costUsd(tokens, pricesOf('gpt-6.2-sol')!)).toBeCloseTo(usd, 9);
});

test('every model that a ladder may name has a price, and any other has none', () => {
  expect(Object.values(AGENTS.codex.families).map(pricesOf)).not.toContain(null);
  expect(pricesOf('constructor')).toBeNull();
});
