import { DAY_MS } from '../access/date.ts';

const WEEK_MS = 7 * DAY_MS;
export const EXPIRY_WARNING_DAYS = 7;

/** One pair is noisy, so one KEEP after a USE is no news. The third in a row is, once. */
export function isThirdKeepAfterUse(decisions: string[]): boolean {
  const [first, ...since] = decisions.slice(-4);
  return (
    since.length === 3 &&
    first?.startsWith('USE_') === true &&
    since.every((decision) => decision.startsWith('KEEP_'))
  );
}

export function withinWeek(startedMs: number[], nowMs: number): number[] {
  return startedMs.filter((started) => started > nowMs - WEEK_MS).sort((a, b) => a - b);
}

/** When `wanted` more trials fit under the weekly cap. Null if they never will. */
export function whenTrialsFit(
  startedMs: number[],
  cap: number,
  wanted: number,
  nowMs: number,
): number | null {
  if (wanted > cap) return null;
  const recent = withinWeek(startedMs, nowMs);
  const mustExpire = recent[recent.length + wanted - cap - 1];
  return mustExpire === undefined ? nowMs : mustExpire + WEEK_MS;
}
