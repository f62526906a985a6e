import { Arm } from '../experiment/arm.ts';

/** Said wherever a metered run is shown. */
export const METERED_NOTICE = 'METERED: this is real money, billed to your API key.';

/** What a run's costs are, to follow "It is" or "Costs are". */
export const costsAre = ({ metered }: { metered?: true | undefined }) =>
  metered
    ? "the client's estimate of real money, billed to your API key"
    : "the client's estimate, not a bill";

/** The prices that a plan froze for an arm, if its agent reports no cost. */
export function describePrices({ model, prices }: Arm): string[] {
  if (!prices) return [];
  const [input, cached_input, cache_write, output] = [
    prices.input,
    prices.cached_input,
    prices.cache_write,
    prices.output,
  ].map((usd) => usd.toLocaleString('en-US', { minimumFractionDigits: 2, maximumFractionDigits: 4 }));
  return [
    `List prices of ${model}, for a million tokens: $${input} input, $${cached_input} cached, $${cache_write} written to the cache and $${output} output`,
  ];
}
