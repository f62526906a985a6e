import { closest } from 'fastest-levenshtein';
import { HOOK_EVENTS } from '../../../../core/experiment/parts/settings.ts';
import { fold } from '../../../../core/input/tidy.ts';
import { answered, daysOf, type CombinedAudit } from '../../../../features/audit/combine.ts';
import { describePeriod } from '../../../../features/audit/days.ts';
import { firstKeptDay, type Summary } from '../../../../features/audit/summary.ts';
import type { Audit } from '../audit.ts';
import { figuresOf, formatNumber, type Figure } from '../figures.ts';
import { isStopGate } from '../hooks.ts';
import type { Claim, Quoted } from './file.ts';

export interface CheckedClaim {
  claim: string;
  status: 'confirmed' | 'refuted' | 'unverified';
  measured: number | boolean | null;
  /** How it was measured, or why it could not be. */
  method: string;
}
type Outcome = Omit<CheckedClaim, 'claim'>;

/** Several machines have no one retention, so their sum states the day from which all of them are whole. */
type Measured = Summary & { first_kept_day?: string | undefined };

export interface Evidence {
  /** The figures for a claim that names this machine, or none; or why there are none. */
  summaryFor(machine: string | undefined): Measured | string;
  /** Present when the audit is of this machine alone. Files and commands never leave a machine. */
  local?: {
    audit: Audit;
    /** The places where a file of that name was looked for, and the first that has it. */
    locate(name: string): { tried: string[]; found: string | undefined; loaded: boolean };
  };
}

/** An estimate of tokens can settle only a claim that is well off. */
const ESTIMATE_SLACK = 0.25;

const unverified = (method: string, measured: number | null = null): Outcome => ({
  status: 'unverified',
  measured,
  method,
});
const settled = (holds: boolean, measured: number | boolean, method: string): Outcome => ({
  status: holds ? 'confirmed' : 'refuted',
  measured,
  method,
});

export function checkClaims(claims: Claim[], evidence: Evidence): CheckedClaim[] {
  return claims.map((claim) => ({ claim: wordsOf(claim), ...check(claim, evidence) }));
}

function check(claim: Claim, evidence: Evidence): Outcome {
  const { figure, value, hook, blocks, file = '', exists = true, loaded } = claim;
  const summary = evidence.summaryFor(claim.machine);
  if (typeof summary === 'string') return unverified(summary);
  if (figure && value) return checkFigure(figure, value, summary);
  if (!evidence.local)
    return unverified('Only totals leave a machine. Check this claim on the machine itself.');
  if (hook && blocks) return checkBlocks(hook, blocks, evidence.local.audit);

  const place = evidence.local.locate(file);
  const runner = evidence.local.audit.hook_census.find(
    ({ action, missing }) =>
      action.includes(`/${file}`) && !missing.some((path) => path.endsWith(`/${file}`)),
  );
  if (!place.found && runner)
    return unverified(`A hook in ${runner.file} names such a file in another folder. Give its full path.`);
  const search = place.found ? `Found at ${place.found}.` : `Not at ${place.tried.join(', ')}.`;
  if (loaded === undefined) return settled(exists === Boolean(place.found), Boolean(place.found), search);
  const among = `It is ${place.loaded ? '' : 'not '}among the files that a session in this project loads.`;
  return settled(loaded === place.loaded, place.loaded, `${search} ${among}`);
}

function checkFigure(name: string, quoted: Quoted, summary: Measured): Outcome {
  const figures = figuresOf(summary, [...HOOK_EVENTS]);
  const figure = figures.find((known) => fold(known.name) === fold(name).replace(/^totals\./, ''));
  if (figure) return compare(figure, quoted, summary);
  const nearest = closest(
    name,
    figures.map((known) => known.name),
  );
  return unverified(`The audit measures no such figure. The nearest is "${nearest}".`);
}

function checkBlocks(name: string, quoted: Quoted, audit: Audit): Outcome {
  const named = audit.blocks.filter(({ hook }) => hook?.includes(name));
  const events = [...named, ...audit.hook_census.filter(({ action }) => action.includes(name))].map(
    ({ event }) => event,
  );
  if (events.length === 0)
    return unverified(
      'No hook here, and no recorded block, has that text. Check the name, or audit its project with -C.',
    );
  // A stop gate's blocks are recorded under its whole command, whichever of its gates objected.
  const own = named.filter(({ hook }) => name.includes('stop-gate') || !isStopGate(hook ?? ''));
  const doubtful = audit.blocks.filter((row) =>
    row.hook === null ? events.includes(row.event) : named.includes(row) && !own.includes(row),
  );
  const [value = 0, more = 0] = [own, doubtful].map((rows) => rows.reduce((sum, row) => sum + row.blocks, 0));
  const method = `Counted from the blocks ${describePeriod(audit.period)} by hooks whose command contains that text.`;
  const possible = quoted.value + quoted.slack >= value && quoted.value - quoted.slack <= value + more;
  const certain = quoted.value - quoted.slack <= value && quoted.value + quoted.slack >= value + more;
  return possible && !certain
    ? unverified(`${method} The transcripts do not say which hook made ${formatNumber(more)} more.`, value)
    : compare({ value, kind: 'sum', method }, quoted, audit);
}

function compare(
  { value, kind, method }: Pick<Figure, 'value' | 'kind' | 'method'>,
  quoted: Quoted,
  summary: Measured,
): Outcome {
  const {
    period,
    transcripts: { oldest_day },
  } = summary;
  const recorded = kind === 'sum' || kind === 'rate';
  if (recorded && oldest_day === null) return unverified('There are no transcripts to measure.');
  if (value === null) return unverified('These transcripts do not give that figure.');
  const slack = Math.max(quoted.slack, kind === 'estimate' ? value * ESTIMATE_SLACK : 0);
  const holds = Math.abs(value - quoted.value) <= slack;
  const start = recorded ? (period.since ?? period.until) : null;
  const kept = summary.first_kept_day ?? firstKeptDay(summary) ?? '';
  // Deleted transcripts could only add to a sum, so one that is already too large stays refuted.
  if (start !== null && (holds || kind === 'rate' || value < quoted.value)) {
    if (start < kept)
      return unverified(`${method} Claude Code may have deleted transcripts from before ${kept}.`, value);
    if (!holds && start < (oldest_day ?? ''))
      return unverified(`${method} Transcripts reach back only to ${oldest_day}.`, value);
  }
  return settled(holds, value, method);
}

function wordsOf({ says, machine, figure, value, hook, blocks, file, exists = true, loaded }: Claim): string {
  const state =
    loaded === undefined
      ? exists
        ? 'exists'
        : 'does not exist'
      : `is ${loaded ? '' : 'not '}loaded on every turn`;
  const fact = figure
    ? `${figure} is ${value?.written}`
    : hook
      ? `blocks by ${hook}: ${blocks?.written}`
      : `${file} ${state}`;
  const placed = machine ? `${fact}, on ${machine}` : fact;
  return says ? `${says} (${placed})` : placed;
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
