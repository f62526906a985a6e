import * as z from 'zod';
import type { Period } from './days.ts';
import { Configuration, Summary } from './summary.ts';
import { sumCounts, withRatios } from './totals.ts';

/** `problem_count` is how many files, or hooks in them, could not be read. */
export const MachineFigures = Summary.extend({ problem_count: z.number() });
export type MachineFigures = z.infer<typeof MachineFigures>;

export type MachineSummary = ({ verified: true } & MachineFigures) | { verified: false; reason: string };

/** What `audit --on` prints. Unless it is `verified`, its figures cover only the machines that answered. */
export type CombinedAudit = Summary & { verified: boolean; machines: Record<string, MachineSummary> };

export function combineAudits(machines: Record<string, MachineSummary>, period: Period): CombinedAudit {
  const answers = answered(machines);
  const sum = (of: (summary: Summary) => number | undefined) =>
    answers.reduce((total, summary) => total + (of(summary) ?? 0), 0);
  const sumEach = (keys: string[], of: (summary: Summary) => Record<string, number>) =>
    Object.fromEntries(keys.map((key) => [key, sum((summary) => of(summary)[key])]));
  return {
    format: 1,
    verified: answers.length === Object.keys(machines).length,
    period,
    totals: { ...withRatios(sumCounts(answers.map(({ totals }) => totals))), most_sessions_at_once: null },
    hooks: sumEach(
      answers.flatMap(({ hooks }) => Object.keys(hooks)),
      ({ hooks }) => hooks,
    ),
    configuration: Configuration.parse(
      Object.fromEntries(
        Configuration.keyof().options.map((key) => [
          key,
          answers.some(({ configuration }) => configuration[key] === null)
            ? null
            : sum(({ configuration }) => configuration[key] ?? 0),
        ]),
      ),
    ),
    transcripts: {
      files: sum(({ transcripts }) => transcripts.files),
      oldest_day: daysOf(answers, 'oldest_day')[0] ?? null,
      newest_day: daysOf(answers, 'newest_day').at(-1) ?? null,
      unreadable_lines: sum(({ transcripts }) => transcripts.unreadable_lines),
      unknown_records: sum(({ transcripts }) => transcripts.unknown_records),
    },
    machines,
  };
}

export function answered(machines: Record<string, MachineSummary>): Summary[] {
  return Object.values(machines).filter((machine) => machine.verified);
}

export function daysOf(summaries: Summary[], end: 'oldest_day' | 'newest_day'): string[] {
  return summaries.flatMap(({ transcripts }) => transcripts[end] ?? []).sort();
}
