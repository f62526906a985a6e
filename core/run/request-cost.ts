import { dollars, plural } from '../text.ts';

import * as z from 'zod';

/** What the user's own sessions cost at list prices, over so many of their requests. */
export const RequestCost = z.object({ requests: z.number(), usd: z.number() });
export type RequestCost = z.infer<typeof RequestCost>;

export function describeRequestCosts(
  before: RequestCost | undefined,
  since: RequestCost | undefined,
): string | undefined {
  const each = (cost: RequestCost | undefined, when: string) =>
    cost?.requests
      ? `${dollars(cost.usd / cost.requests)} ${when} (${plural(cost.requests, 'request')})`
      : [];
  const figures = [each(before, 'before'), each(since, 'since')].flat();
  return figures.length === 0
    ? undefined
    : `a request in your own sessions has cost ${figures.join(' and ')} at list prices; that is an observation and no test, since your work differs from week to week`;
}
