import * as z from 'zod';
import type { Evidence } from './claims/check.ts';
import type { Period } from './days.ts';
import { Configuration, firstKeptDay, Summary } from './summary.ts';
import { sumCounts, withRatios } from './totals.ts';

/** `problem_count` is how many files, or hooks in them, could not be read. */
export const MachineFigures = Summary.extend({ problem_count: z.number() });

export type MachineSummary =
  ({ verified: true } & z.infer<typeof MachineFigures>) | { verified: false; reason: string };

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

/** A claim that names no machine, or `all`, is about all of them together. */
export function combinedEvidence({ machines, ...combined }: CombinedAudit): Evidence {
  // A period is measured in full only from the day that every machine reaches back to.
  const oldest_day = daysOf(answered(machines), 'oldest_day').at(-1) ?? null;
  const keptDays = answered(machines).flatMap((machine) => firstKeptDay(machine) ?? []);
  return {
    summaryFor(name = 'all') {
      const machine = Object.hasOwn(machines, name) ? machines[name] : undefined;
      if (machine) return machine.verified ? machine : `${name} gave no figures.`;
      if (name !== 'all') return `${name} was not asked. Add it to --on.`;
      if (!combined.verified) return 'A machine gave no figures, so the total is not known.';
      return {
        ...combined,
        transcripts: { ...combined.transcripts, oldest_day },
        first_kept_day: keptDays.sort().at(-1),
      };
    },
  };
}

function answered(machines: Record<string, MachineSummary>): Summary[] {
  return Object.values(machines).filter((machine) => machine.verified);
}

function daysOf(summaries: Summary[], end: 'oldest_day' | 'newest_day'): string[] {
  return summaries.flatMap(({ transcripts }) => transcripts[end] ?? []).sort();
}
