import { closest } from 'fastest-levenshtein';
import { HOOK_EVENTS } from '../../arms/settings.ts';
import { fold } from '../../input/tidy.ts';
import type { Audit } from '../audit.ts';
import { describePeriod } from '../days.ts';
import { figuresOf, formatNumber, type Figure } from '../figures.ts';
import type { Summary } from '../summary.ts';
import type { Claim, Quoted } from './file.ts';

export interface CheckedClaim {
  claim: string;
  status: 'confirmed' | 'refuted' | 'unverified';
  measured: number | boolean | null;
  /** How it was measured, or why it could not be. */
  method: string;
}
type Outcome = Omit<CheckedClaim, 'claim'>;

export interface Evidence {
  /** The figures for a claim that names this machine, or none; or why there are none. */
  summaryFor(machine: string | undefined): Summary | string;
  /** Present when the audit is of this machine alone. Files and commands never leave a machine. */
  local?: {
    audit: Audit;
    /** The places where a file of that name was looked for, and the first that has it. */
    locate(name: string): { tried: string[]; found: string | undefined; loaded: boolean };
  };
}

/** An estimate of tokens can settle only a claim that is well off. */
const ESTIMATE_SLACK = 0.25;

const unverified = (method: string): Outcome => ({ status: 'unverified', measured: null, method });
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
  const search = place.found ? `Found at ${place.found}.` : `Not at ${place.tried.join(', ')}.`;
  if (loaded === undefined) return settled(exists === Boolean(place.found), Boolean(place.found), search);
  const among = `It is ${place.loaded ? '' : 'not '}among the files that a session in this project loads.`;
  return settled(loaded === place.loaded, place.loaded, `${search} ${among}`);
}

function checkFigure(name: string, quoted: Quoted, summary: Summary): Outcome {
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
  const rows = audit.blocks.filter(({ hook }) => hook?.includes(name));
  const value = rows.reduce((sum, row) => sum + row.blocks, 0);
  const method = `Counted from the blocks ${describePeriod(audit.period)} by hooks whose command contains that text.`;
  const outcome = compare({ value, kind: 'sum', method }, quoted, audit);
  const events = new Set(
    [...rows, ...audit.hook_census.filter(({ action }) => action.includes(name))].map(({ event }) => event),
  );
  const nameless = audit.blocks
    .filter(({ hook, event }) => hook === null && events.has(event))
    .reduce((sum, row) => sum + row.blocks, 0);
  const mayBeIts =
    outcome.status === 'refuted' && quoted.value > value && quoted.value - quoted.slack <= value + nameless;
  return mayBeIts
    ? {
        ...unverified(`${method} The transcripts name no hook for ${formatNumber(nameless)} more.`),
        measured: value,
      }
    : outcome;
}

function compare(
  { value, kind, method }: Pick<Figure, 'value' | 'kind' | 'method'>,
  quoted: Quoted,
  summary: Summary,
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
  const partial = recorded && period.since !== null && period.since < (oldest_day ?? '');
  // Deleted transcripts could only add to a sum, so one that is already too large stays refuted.
  if (partial && !holds && (kind === 'rate' || value < quoted.value))
    return {
      status: 'unverified',
      measured: value,
      method: `${method} Transcripts reach back only to ${oldest_day}.`,
    };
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
