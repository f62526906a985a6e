import { cachedLocalDay, includesDay, type Period } from '../../../features/audit/days.ts';
import type { Prices } from '../prices.ts';
import type { Source } from '../transcripts/ledger.ts';

/** What the period's tokens would cost at the client's list prices. A subscription is not billed for it. */
export interface ListPrice {
  /** Of the models that have a price. */
  usd: number;
  /** Null for a model whose price the client does not know. */
  by_model: { model: string; usd: number | null }[];
}

/** Copies must have been removed. */
export function listPriceOf(
  sources: Source[],
  period: Period,
  prices: Map<string, Prices | null>,
): ListPrice {
  const dayOf = cachedLocalDay();
  const sums = new Map<string, number | null>();
  for (const { digest } of sources) {
    for (const [, at, setting, , input, written, read, output, writtenForLong] of digest.turns) {
      const model = digest.settings[setting]?.model;
      if (!model || !includesDay(period, dayOf(at))) continue;
      const price = prices.get(model);
      const usd =
        price &&
        input * price.input +
          output * price.output +
          read * price.cache_read +
          (written - writtenForLong) * price.cache_write +
          writtenForLong * price.long_cache_write;
      sums.set(model, price ? (sums.get(model) ?? 0) + (usd ?? 0) : null);
    }
  }
  const rounded = (usd: number) => Math.round(usd * 1e6) / 1e6;
  return {
    usd: rounded([...sums.values()].reduce((total: number, usd) => total + (usd ?? 0), 0)),
    by_model: [...sums]
      .map(([model, usd]) => ({ model, usd: usd === null ? null : rounded(usd) }))
      .sort((a, b) => (b.usd ?? -1) - (a.usd ?? -1)),
  };
}
