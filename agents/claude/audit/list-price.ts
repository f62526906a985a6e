import type { RequestCost } from '../../../core/run/request-cost.ts';
import { isWithin } from '../../../host/system/paths.ts';
import { executables } from '../executables.ts';
import { listPrices, type Prices } from '../prices.ts';
import { removeCopies, type Source } from '../transcripts/ledger.ts';
import { scanTranscripts } from '../transcripts/scan.ts';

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
  isCounted: (at: number, effort: string | null) => boolean,
  prices: Map<string, Prices | null>,
): ListPrice {
  const sums = new Map<string, number | null>();
  for (const { digest } of sources) {
    for (const [, at, setting, , input, written, read, output, writtenForLong] of digest.turns) {
      const { model, effort = null } = digest.settings[setting] ?? {};
      if (!model || !isCounted(at, effort)) continue;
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

export async function requestCost(
  projectDir: string | undefined,
  fromMs: number,
  toMs: number,
): Promise<RequestCost | undefined> {
  const all = await scanTranscripts([]);
  removeCopies(all);
  const sources = all.filter(
    ({ digest: { cwd } }) => !projectDir || (cwd && (cwd === projectDir || isWithin(projectDir, cwd))),
  );
  const isCounted = (at: number) => at >= fromMs && at < toMs;
  const requests = sources.flatMap(({ digest }) => digest.messages.filter(([, at]) => isCounted(at))).length;
  if (requests === 0) return { requests, usd: 0 };
  const models = new Set(
    sources.flatMap(({ digest }) => digest.settings.flatMap(({ model }) => model ?? [])),
  );
  const prices = await listPrices(await executables.locate({ rehearsal: true }), [...models]);
  const { usd, by_model } = listPriceOf(sources, isCounted, prices);
  return by_model.some((model) => model.usd === null) ? undefined : { requests, usd };
}
