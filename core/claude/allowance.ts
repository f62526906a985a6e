import * as z from 'zod';
import type { RateLimit } from './events.ts';

/** What the client last reported about the user's plan, across all runs. */
export const Allowance = z.object({
  format: z.literal(1),
  windows: z.record(z.string(), z.object({ utilization: z.number(), resets_at_ms: z.number() })),
  credits_seen_enabled: z.boolean(),
});
export type Allowance = z.infer<typeof Allowance>;

export const UNKNOWN_ALLOWANCE: Allowance = { format: 1, windows: {}, credits_seen_enabled: false };

export function withReport(allowance: Allowance, report: RateLimit): Allowance {
  const windows = { ...allowance.windows };
  const reported = { [report.rateLimitType ?? 'plan']: report, ...report.unifiedWindows };
  for (const [name, { utilization, resetsAt }] of Object.entries(reported)) {
    if (typeof utilization === 'number' && resetsAt)
      windows[name] = { utilization, resets_at_ms: resetsAt * 1000 };
  }
  const credits = report.overageStatus
    ? report.overageStatus.startsWith('allowed')
    : allowance.credits_seen_enabled;
  return { format: 1, windows, credits_seen_enabled: credits || report.isUsingOverage === true };
}

/** The wait that keeps the user's reserve, if any window is fuller than it allows. */
export function reserveWait(allowance: Allowance, reservePercent: number, nowMs: number) {
  const [last] = Object.entries(allowance.windows)
    .filter(([, window]) => window.resets_at_ms > nowMs && window.utilization > reservePercent / 100)
    .sort(([, a], [, b]) => b.resets_at_ms - a.resets_at_ms);
  if (!last) return undefined;
  const [name, { utilization, resets_at_ms }] = last;
  const reason = `The ${name.replaceAll('_', ' ')} window is ${Math.round(utilization * 100)}% used, past the reserve of ${reservePercent}%.`;
  return { reason, untilMs: resets_at_ms };
}
