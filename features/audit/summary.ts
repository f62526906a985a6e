import * as z from 'zod';
import { DAY_MS } from '../../core/input/date.ts';
import { Totals } from './totals.ts';

const Count = z.number().nonnegative();
const Day = z.iso.date().nullable();

export const Period = z.object({ since: Day, until: Day });

/** The set-up in numbers. Those in tokens are estimates. Null where no client could be asked. */
export const Configuration = z.object({
  context_tokens: Count.nullable(),
  request_tokens: Count.nullable().default(null),
  instruction_tokens: Count.nullable(),
  skill_tokens: Count.nullable(),
  skills: Count.nullable(),
  disabled_skills: Count.nullable(),
  missing_scripts: Count,
  model_hooks: Count,
});
export type Configuration = z.infer<typeof Configuration>;

export const CONFIGURATION_LABELS: Record<keyof Configuration, string> = {
  context_tokens: 'Context on every turn (estimated tokens)',
  request_tokens: 'The whole first request (estimated tokens)',
  instruction_tokens: 'CLAUDE.md, rules and memory (estimated tokens)',
  skill_tokens: 'Skill, command and agent descriptions (estimated tokens)',
  skills: 'Skills enabled',
  disabled_skills: 'Skills disabled',
  missing_scripts: 'Hooks with a missing script',
  model_hooks: 'Hooks that call a model',
};

export const HOOK_EVENT = /^[A-Z][A-Za-z]{0,39}$/;

/**
 * An audit in numbers and dates alone. It is all that leaves a machine, and all that `--against` reads of
 * an earlier audit.
 */
export const Summary = z.object({
  format: z.literal(1),
  period: Period,
  /** The most sessions at once cannot be known across machines. */
  totals: Totals.extend({ most_sessions_at_once: Count.nullable() }),
  hooks: z.record(z.string().regex(HOOK_EVENT), Count),
  configuration: Configuration,
  /** The client deletes transcripts that have not been written for longer. */
  retention_days: z.number().optional(),
  transcripts: z.object({
    files: Count,
    oldest_day: Day,
    newest_day: Day,
    unreadable_lines: Count,
    unknown_records: Count,
  }),
});
export type Summary = z.infer<typeof Summary>;

export const countHooks = (hooks: Summary['hooks']) =>
  Object.values(hooks).reduce((sum, count) => sum + count, 0);

/** The days of the period that the transcripts reach over. */
export function coveredDays({ period, transcripts }: Pick<Summary, 'period' | 'transcripts'>): number {
  const { oldest_day, newest_day } = transcripts;
  if (oldest_day === null || newest_day === null) return 0;
  const first = Math.max(Date.parse(oldest_day), Date.parse(period.since ?? oldest_day));
  const last = Math.min(Date.parse(newest_day), Date.parse(period.until ?? newest_day));
  return Math.max(0, (last - first) / DAY_MS + 1);
}

/**
 * The first day that retention cannot have touched. Records from before it survive only in sessions that were
 * resumed later, so they do not show that their days are whole.
 */
export function firstKeptDay({ transcripts: { newest_day }, retention_days }: Summary): string | undefined {
  if (newest_day === null || retention_days === undefined) return undefined;
  const at = Date.parse(newest_day) - Math.max(0, retention_days - 1) * DAY_MS;
  return new Date(Math.max(0, at)).toISOString().slice(0, 10);
}
