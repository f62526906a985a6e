import { InputError } from '../../core/errors.ts';
import { localDate, readDate } from '../../core/input/date.ts';

/** Whole days in the machine's time zone, as YYYY-MM-DD. Both ends are included; null is open. */
export interface Period {
  since: string | null;
  until: string | null;
}

export const localDay = (at: number) => localDate(new Date(at));

/** `localDay` for many times. Every zone's midnight falls on a quarter of an hour. */
export function cachedLocalDay(): (at: number) => string {
  const days = new Map<number, string>();
  return (at) => {
    const quarter = Math.floor(at / 900_000);
    let day = days.get(quarter);
    if (day === undefined) days.set(quarter, (day = localDay(at)));
    return day;
  };
}

export function includesDay({ since, until }: Period, day: string): boolean {
  return (since === null || day >= since) && (until === null || day <= until);
}

export function parseDay(written: string): string | undefined {
  const read = readDate(written);
  return 'date' in read ? read.date : undefined;
}

export function parsePeriod(written: { since?: string | undefined; until?: string | undefined }): Period {
  const [since = null, until = null] = (['since', 'until'] as const).map((end) => {
    const text = written[end];
    const day = text === undefined ? null : parseDay(text);
    if (day !== undefined) return day;
    throw new InputError({
      problem: `--${end} "${text}" does not name one day.`,
      remedy: 'Write it as YYYY-MM-DD.',
    });
  });
  if (since && until && since > until)
    throw new InputError({
      problem: `The period ends on ${until}, before it begins on ${since}.`,
      remedy: 'Swap the dates.',
    });
  return { since, until };
}

export function describePeriod({ since, until }: Period): string {
  if (since && until) return since === until ? `on ${since}` : `from ${since} to ${until}`;
  if (since) return `since ${since}`;
  return until ? `until ${until}` : 'in all retained transcripts';
}
