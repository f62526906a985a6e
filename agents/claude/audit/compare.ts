import * as z from 'zod';
import { InputError } from '../../../core/errors.ts';
import { refuseNewerFormat } from '../../../core/input/format.ts';
import type { Period } from '../../../features/audit/days.ts';
import { coveredDays, Summary } from '../../../features/audit/summary.ts';
import { figuresOf } from './figures.ts';

const SavedAudit = Summary.extend({
  verified: z.boolean().default(true),
  machine: z.string().optional(),
  machines: z.record(z.string(), z.unknown()).optional(),
});
export type SavedAudit = z.infer<typeof SavedAudit>;

export interface Comparison {
  before: { period: Period; days: number };
  after: { period: Period; days: number };
  /** Why the two may not be comparable. */
  cautions: string[];
  figures: { name: string; label: string; before: number | null; after: number | null }[];
}

export function parseSavedAudit(text: string, file: string): SavedAudit {
  try {
    const value: unknown = JSON.parse(text);
    refuseNewerFormat(value, file);
    return SavedAudit.parse(value);
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError({
      problem: `${file} is not a whole audit in JSON.`,
      remedy: 'Save one with: calibrate audit --json > before.json',
    });
  }
}

export function compareAudits(before: SavedAudit, after: SavedAudit): Comparison {
  const sides = [before, after];
  const events = sides.flatMap(({ hooks }) => Object.keys(hooks));
  // Totals over periods of different lengths say little by themselves.
  const withDailyRate = (audit: SavedAudit) => {
    const days = coveredDays(audit);
    const value = days === 0 ? null : Math.round(audit.totals.total_tokens / days);
    return [{ name: 'tokens_per_day', label: 'Tokens per day', value }, ...figuresOf(audit, events)];
  };
  const earlier = withDailyRate(before);
  const [was, is] = sides.map(
    ({ machine, machines }) =>
      machine ??
      Object.keys(machines ?? {})
        .sort()
        .join(', '),
  );
  const lastBefore = before.period.until ?? before.transcripts.newest_day;
  const overlap = lastBefore && (after.period.since ?? '') <= lastBefore;
  return {
    before: { period: before.period, days: coveredDays(before) },
    after: { period: after.period, days: coveredDays(after) },
    cautions: [
      was !== is && `The earlier audit is of ${was}, and this one of ${is}.`,
      sides.some(({ verified }) => !verified) &&
        'A machine is missing from one of the two, so the change is unverified.',
      overlap &&
        `Both may count the same days. Use --since with a day after ${lastBefore} to see only what changed.`,
    ].filter((caution) => typeof caution === 'string'),
    figures: withDailyRate(after).map(({ name, label, value }, index) => ({
      name,
      label,
      before: earlier[index]?.value ?? null,
      after: value,
    })),
  };
}
