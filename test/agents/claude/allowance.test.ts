import { expect, test } from 'vitest';
import {
  UNKNOWN_ALLOWANCE,
  windowsOf,
  withReport,
  withUsage,
  type Allowance,
} from '../../../agents/claude/account/allowance.ts';
import { spendsCredits } from '../../../agents/claude/session/events.ts';
import { reserveWait } from '../../../core/run/allowance.ts';

const at = (seconds: number) => new Date(1000 * seconds).toISOString();
const usage = (rate_limits: object) => ({ rate_limits: { limits: [], ...rate_limits } });
const waitOf = (allowance: Allowance, model: string, percent = 80, nowMs = 0) =>
  reserveWait(windowsOf(allowance, model), percent, nowMs)?.untilMs;

test('the reserve holds until the last full window resets', () => {
  const unifiedWindows = {
    five_hour: { utilization: 0.9, resetsAt: 100 },
    seven_day: { utilization: 0.81, resetsAt: 900 },
  };
  const allowance = withReport(UNKNOWN_ALLOWANCE, { unifiedWindows }, 0);
  expect(waitOf(allowance, 'opus')).toBe(900_000);
  expect(waitOf(allowance, 'opus', 81)).toBe(100_000);
  expect(waitOf(allowance, 'opus', 81, 100_000)).toBeUndefined();
});

test("a model's own window binds that model and no other, however it was reported", () => {
  const streamed = { unifiedWindows: { seven_day_overage_included: { utilization: 1, resetsAt: 900 } } };
  const asked = usage({ model_scoped: [{ display_name: 'Fable', utilization: 100, resets_at: at(900) }] });
  for (const allowance of [
    withReport(UNKNOWN_ALLOWANCE, streamed, 0),
    withUsage(UNKNOWN_ALLOWANCE, asked, 0),
  ])
    expect(['claude-fable-5-1', 'claude-opus-5-6'].map((model) => waitOf(allowance, model))).toEqual([
      900_000,
      undefined,
    ]);
});

test('an old answer never lowers a figure or clears credits, and a fresh one does', () => {
  const week = (utilization: number, is_enabled: boolean) => ({
    seven_day: { utilization, resets_at: at(900) },
    extra_usage: { is_enabled },
  });
  const full = withUsage(UNKNOWN_ALLOWANCE, usage(week(99, true)), 1);
  expect(withUsage(full, { rate_limits: week(10, false) }, 2)).toEqual({ ...full, asked_at_ms: 2 });
  const fresh = withUsage(full, usage(week(10, false)), 2);
  expect([waitOf(fresh, 'opus'), fresh.credits_seen_enabled, fresh.read_at_ms]).toEqual([
    undefined,
    false,
    2,
  ]);
});

test.each([
  undefined,
  { rate_limits: null },
  usage({ five_hour: null, seven_day: { utilization: 'much' }, model_scoped: [7] }),
])('an answer with no figures leaves the guards as they were: %j', (answer) => {
  const known = withReport(UNKNOWN_ALLOWANCE, { overageStatus: 'allowed', utilization: 0.9, resetsAt: 9 }, 0);
  expect(withUsage(known, answer, 1)).toMatchObject({ windows: known.windows, credits_seen_enabled: true });
});

test.each([
  [{ status: 'allowed', overageInUse: true }, true],
  [{ status: 'allowed', rateLimitType: 'overage' }, true],
  [{ status: 'rejected', isUsingOverage: true }, true],
  [{ status: 'rejected', rateLimitType: 'overage' }, false],
  [{ status: 'allowed', overageStatus: 'allowed' }, false],
])('whether %j means that money is being spent: %s', (report, spends) => {
  expect(spendsCredits(report)).toBe(spends);
});
