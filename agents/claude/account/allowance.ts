import * as z from 'zod';
import { WEEK_MS, type PlanWindow } from '../../../core/run/allowance.ts';
import { spendsCredits, type RateLimit } from '../session/events.ts';

/** What the client last reported about the user's plan, across all runs. */
export const Allowance = z.object({
  format: z.literal(1),
  windows: z.record(z.string(), z.object({ utilization: z.number(), resets_at_ms: z.number() })),
  credits_seen_enabled: z.boolean(),
  /** When the client was last asked for the plan's usage, and when it last had a fresh figure. */
  asked_at_ms: z.number().default(0),
  read_at_ms: z.number().default(0),
});
export type Allowance = z.infer<typeof Allowance>;

export const UNKNOWN_ALLOWANCE = Allowance.parse({ format: 1, windows: {}, credits_seen_enabled: false });

/** Fable's own window goes by two names. */
const windowName = (name: string) => (name === 'seven_day_overage_included' ? 'seven_day_fable' : name);

/** What a trial's stream reports. */
export function withReport(allowance: Allowance, report: RateLimit, nowMs: number): Allowance {
  const reported = Object.entries({ [report.rateLimitType ?? 'plan']: report, ...report.unifiedWindows });
  const windows = reported.flatMap(([name, { utilization, resetsAt }]) =>
    typeof utilization === 'number' && resetsAt && name !== 'overage'
      ? [[windowName(name), { utilization, resets_at_ms: resetsAt * 1000 }] as const]
      : [],
  );
  const credits = report.overageStatus?.startsWith('allowed') ?? allowance.credits_seen_enabled;
  return {
    ...allowance,
    windows: { ...allowance.windows, ...Object.fromEntries(windows) },
    credits_seen_enabled: credits || spendsCredits(report),
    ...(windows.some(([name]) => name === 'seven_day') && { read_at_ms: nowMs }),
  };
}

const UsageWindow = z.object({ utilization: z.number(), resets_at: z.coerce.date().nullable() });

/** The answer to `get_usage`. It is experimental, so any part may be missing. */
const UsageAnswer = z.object({
  rate_limits: z.looseObject({
    model_scoped: z.array(UsageWindow.extend({ display_name: z.string() }).nullable().catch(null)).catch([]),
    extra_usage: z.object({ is_enabled: z.boolean() }).nullable().catch(null),
    limits: z.array(z.unknown()).nullable().catch(null),
  }),
});

const KNOWN_WINDOW = /^(five_hour|seven_day(_(overage_included|fable|opus|sonnet|haiku))?)$/;

/** What the account's server says. When that cannot be reached, the client repeats an answer up to an hour old. */
export function withUsage(allowance: Allowance, answer: unknown, nowMs: number): Allowance {
  const said = UsageAnswer.safeParse(answer).data?.rate_limits;
  if (!said) return { ...allowance, asked_at_ms: nowMs };
  const isFresh = said.limits !== null;
  const scoped = said.model_scoped.flatMap((window) =>
    window
      ? [
          [
            `seven_day_${/[a-z]+/.exec(window.display_name.toLowerCase().replace('claude', ''))?.[0]}`,
            window,
          ] as const,
        ]
      : [],
  );
  const windows = { ...allowance.windows };
  for (const [name, value] of [
    ...Object.entries(said).filter(([key]) => KNOWN_WINDOW.test(key)),
    ...scoped,
  ]) {
    const window = UsageWindow.safeParse(value).data;
    const known = windows[windowName(name)];
    if (
      !window ||
      (!isFresh && known && known.resets_at_ms > nowMs && known.utilization > window.utilization / 100)
    )
      continue;
    // A window that nothing has used has not begun.
    const resets_at_ms = window.resets_at?.getTime() ?? nowMs + (name === 'five_hour' ? 0 : WEEK_MS);
    windows[windowName(name)] = { utilization: window.utilization / 100, resets_at_ms };
  }
  const credits = said.extra_usage?.is_enabled;
  return {
    ...allowance,
    windows,
    credits_seen_enabled:
      credits === true || (allowance.credits_seen_enabled && !(isFresh && credits === false)),
    asked_at_ms: nowMs,
    ...(isFresh && { read_at_ms: nowMs }),
  };
}

/** The windows that bind a model: the plan's, and its own family's. */
export function windowsOf({ windows }: Allowance, model: string): PlanWindow[] {
  return Object.entries(windows).flatMap(([stored, { utilization, resets_at_ms }]) => {
    const name = windowName(stored);
    const family = /^seven_day_(\w+)$/.exec(name)?.[1];
    if (family && !model.includes(family)) return [];
    return {
      name: name.replaceAll('_', ' '),
      used: utilization,
      resetsAtMs: resets_at_ms,
      isWeekly: name.startsWith('seven_day'),
    };
  });
}
