import { InputError } from '../errors.ts';

/** Whole days in the machine's time zone, as YYYY-MM-DD. Both ends are included; null is open. */
export interface Period {
  since: string | null;
  until: string | null;
}

export function localDay(at: number): string {
  const date = new Date(at);
  return new Date(Date.UTC(date.getFullYear(), date.getMonth(), date.getDate())).toISOString().slice(0, 10);
}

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

/** Year first only: 01/02/2026 is another day in London than in New York. */
export function parseDay(written: string): string | undefined {
  const match = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$|^(\d{4})(\d\d)(\d\d)$/.exec(written.trim());
  const day = match
    ?.slice(1)
    .filter(Boolean)
    .map((part) => part.padStart(2, '0'))
    .join('-');
  const at = Date.parse(day ?? '');
  return !Number.isNaN(at) && new Date(at).toISOString().startsWith(day ?? '') ? day : undefined;
}

export function parsePeriod(written: { since?: string | undefined; until?: string | undefined }): Period {
  const [since = null, until = null] = (['since', 'until'] as const).map((end) => {
    const text = written[end];
    const day = text === undefined ? null : parseDay(text);
    if (day !== undefined) return day;
    throw new InputError({ problem: `--${end} "${text}" is not a date.`, remedy: 'Write it as YYYY-MM-DD.' });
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
