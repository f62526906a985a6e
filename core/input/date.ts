import * as z from 'zod';

const MONTHS = 'january february march april may june july august september october november december'.split(
  ' ',
);
export const DAY_MS = 86_400_000;

/**
 * A calendar date as YYYY-MM-DD, from ISO or a spelling that can mean only one day. `Date.parse` would
 * guess at 03/04/2026 and roll 30 February over into March.
 */
export function readDate(
  written: string,
): { date: string } | { fault: 'ambiguous' | 'impossible' | 'unreadable' } {
  // On an American evening, a timestamp in UTC already has tomorrow's date.
  if (z.iso.datetime({ offset: true }).safeParse(written).success)
    return { date: localDate(new Date(written)) };
  const text = written
    .trim()
    .toLowerCase()
    .replace(/^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+/, '')
    .replace(/(t|,?\s+(at\s+)?)\d{1,2}:\d{2}.*$/, '');
  const parts = text
    .replace(/^(\d{4})(\d{2})(\d{2})$/, '$1-$2-$3')
    .replace(/(?<=\d)(st|nd|rd|th)\b/, '')
    .split(/[\s,./-]+/)
    .filter(Boolean);
  const yearAt = parts.findIndex((part) => /^\d{4}$/.test(part));
  if (parts.length !== 3) return { fault: 'unreadable' };
  if (yearAt < 0) return { fault: /\d/.test(text) ? 'ambiguous' : 'unreadable' };

  const [first = '', second = ''] = parts.filter((_, index) => index !== yearAt);
  const monthNamed = (word: string) =>
    word.length < 3 ? 0 : MONTHS.findIndex((month) => month.startsWith(word)) + 1;
  let [month, day] = [monthNamed(first) || Number(first), Number(second)];
  if (monthNamed(second)) [month, day] = [monthNamed(second), Number(first)];
  else if (!monthNamed(first) && yearAt !== 0) {
    if (month <= 12 && day <= 12 && month !== day) return { fault: 'ambiguous' };
    [month, day] = [Math.min(month, day), Math.max(month, day)];
  }
  if (!Number.isInteger(month) || !Number.isInteger(day)) return { fault: 'unreadable' };
  const date = new Date(Date.UTC(Number(parts[yearAt]), month - 1, day));
  if (date.getUTCMonth() !== month - 1 || date.getUTCDate() !== day) return { fault: 'impossible' };
  return { date: date.toISOString().slice(0, 10) };
}

export function daysBetween(earlier: string, later: string): number {
  return Math.round((Date.parse(later) - Date.parse(earlier)) / DAY_MS);
}

/** The calendar date at `moment` in this machine's time zone. */
export function localDate(moment: Date): string {
  return new Date(moment.getTime() - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
