import * as z from 'zod';
import { InputError } from '../../../../core/errors.ts';
import { openYaml } from '../../../../core/input/yaml-file.ts';
import { parseDay, parsePeriod, type Period } from '../../../../features/audit/days.ts';

/** A figure as someone quoted it, and how far a measurement may lie from it. */
export interface Quoted {
  written: string;
  value: number;
  slack: number;
}

const SCALES: Record<string, number> = { k: 1e3, thousand: 1e3, m: 1e6, million: 1e6, b: 1e9, billion: 1e9 };
const QUOTED =
  /^(~|about )?\s*(\d{1,3}(?:[, _]\d{3})+|\d+)(?:\.(\d+))?\s*(k|m|b|thousand|million|billion)?$/i;
const ROUGHLY = 0.1;

/** 1.2M stands for whatever rounds to it. */
const Figure = z.union([z.number(), z.string()]).transform((typed, context): Quoted => {
  const written = String(typed).trim();
  const [, roughly, whole, decimals = '', unit = ''] = QUOTED.exec(written) ?? [];
  if (whole === undefined || (decimals.length === 3 && !unit)) {
    const message = 'Write a number as 1234, 12.5, 1.2M or ~40k';
    context.issues.push({ code: 'custom', input: typed, message });
    return z.NEVER;
  }
  const scale = SCALES[unit.toLowerCase()] ?? 1;
  const value = Number(`${whole.replace(/\D/g, '')}.${decimals}0`) * scale;
  return {
    written,
    value,
    slack: Math.max(scale / 10 ** decimals.length / 2, roughly ? value * ROUGHLY : 0),
  };
});

const Text = z.string().trim().min(1);
const Day = z.coerce.string().refine(parseDay, 'Write the date as YYYY-MM-DD').transform(parseDay);

const Claim = z
  .strictObject({
    /** The claim in its author's words. */
    says: Text.optional(),
    machine: Text.toLowerCase().optional(),
    figure: Text.optional(),
    value: Figure.optional(),
    hook: Text.optional(),
    blocks: Figure.optional(),
    file: Text.optional(),
    exists: z.boolean().optional(),
    loaded: z.boolean().optional(),
  })
  .refine(({ says: _says, machine: _machine, ...claim }) => {
    const keys = Object.keys(claim).sort().join(' ');
    return ['figure value', 'blocks hook', 'file', 'exists file', 'file loaded'].includes(keys);
  }, 'A claim has "figure" and "value", or "hook" and "blocks", or "file" and at most one of "exists" and "loaded"');
export type Claim = z.infer<typeof Claim>;

const Claims = z.array(Claim).min(1, 'List at least one claim').max(1000, 'List at most 1,000 claims');
const ClaimsFile = z.strictObject({
  format: z.literal(1).default(1),
  since: Day.optional(),
  until: Day.optional(),
  claims: Claims,
});

/** The claims, and the period to audit: the file's, where it gives one, or else the one `asked` for. */
export function parseClaims(text: string, file: string, asked: Period): { claims: Claim[]; period: Period } {
  const yaml = openYaml(text, file);
  if (Array.isArray(yaml.read(z.unknown()))) return { claims: yaml.read(Claims), period: asked };
  const written = yaml.read(ClaimsFile);
  const [since = null, until = null] = (['since', 'until'] as const).map((end) => {
    if (!written[end] || !asked[end] || written[end] === asked[end]) return written[end] ?? asked[end];
    throw new InputError({
      problem: `${yaml.locate([end])} has "${end}: ${written[end]}", but --${end} is ${asked[end]}.`,
      remedy: `Leave --${end} out.`,
    });
  });
  return {
    claims: written.claims,
    period: parsePeriod({ since: since ?? undefined, until: until ?? undefined }),
  };
}
