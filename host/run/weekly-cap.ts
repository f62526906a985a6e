import { ExplainedError } from '../../core/errors.ts';
import { DAY_MS } from '../../core/input/date.ts';
import { plural } from '../../core/text.ts';
import { readUserSettings, settingsPath } from '../system/settings.ts';
import { scheduledAttempts } from './store.ts';

const WEEK_MS = 7 * DAY_MS;

/** The wait until this many more scheduled trials fit under the weekly cap. Throws if they never will. */
export function weeklyCapWait(wanted: number): { reason: string; untilMs: number } | undefined {
  const cap = readUserSettings().scheduled_trials_per_week;
  const now = Date.now();
  const untilMs = whenTrialsFit(scheduledAttempts(now - WEEK_MS), cap, wanted, now);
  const reason = `Scheduled runs may spend ${plural(cap, 'trial')} a week, and ${wanted} more would pass that.`;
  if (untilMs === null) throw new ExplainedError({ problem: reason, remedy: raiseCap() });
  return untilMs > now ? { reason, untilMs } : undefined;
}

export const raiseCap = () => `Run it by hand, or raise scheduled_trials_per_week in ${settingsPath()}.`;

function withinWeek(startedMs: number[], nowMs: number): number[] {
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
