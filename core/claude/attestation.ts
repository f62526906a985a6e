import * as z from 'zod';
import { daysBetween, readDate } from '../input/date.ts';
import { fold } from '../input/tidy.ts';
import { openYaml } from '../input/yaml-file.ts';

/** The plans whose subscription includes Fable. The others are metered. */
export const PLAN_TIERS = [
  'Max plan',
  'premium seat on Team plan',
  'premium seat on seat-based Enterprise plan',
] as const;

export function recognisePlanTier(written: string): (typeof PLAN_TIERS)[number] | undefined {
  const simplify = (text: string) =>
    text
      .toLowerCase()
      .replace(/[^a-z0-9×]+/g, ' ')
      .trim();
  if (/^(claude )?max( plan)?( (5|20) ?[x×])?( plan)?$/.test(simplify(written))) return 'Max plan';
  return PLAN_TIERS.find((tier) => simplify(tier) === simplify(written));
}

export interface Freshness {
  today: string;
  maxAgeDays: number;
}

const RENEW = 'Look at Settings > Usage again, then run `calibrate attest`';
const DATE_REMEDIES = {
  ambiguous: 'That can mean two days: write it in ISO form, YYYY-MM-DD',
  impossible: 'There is no such day: write the date on which you checked, as YYYY-MM-DD',
  unreadable: 'Write the date on which you checked in ISO form, YYYY-MM-DD',
};
const PLACEHOLDER = /^(<.*>|\[.*\]|\.{3}|…|todo|tbd|(replace|fill|change)[ _-]?(me|in|with|this)\b.*)$/i;

/** What the user saw under Settings > Usage. Only a state in which nothing is metered passes. */
export function attestationSchema({ today, maxAgeDays }: Freshness) {
  const refuse = (context: z.RefinementCtx, input: string, message: string) => {
    context.addIssue({ code: 'custom', input, message });
    return z.NEVER;
  };
  return z.object({
    plan_tier: z
      .string()
      .transform(
        (written, context) =>
          recognisePlanTier(written) ??
          refuse(
            context,
            written,
            `It must be one of: ${PLAN_TIERS.join('; ')}. On other plans Fable is metered. ${RENEW}`,
          ),
      ),
    fable_access: z
      .string()
      .refine(
        (written) => fold(written) === 'included_subscription',
        `It must be included_subscription. ${RENEW}`,
      )
      .transform(fold),
    usage_credits_enabled_for_project: z
      .boolean(`It must be false. ${RENEW}`)
      .refine(
        (enabled) => !enabled,
        'Turn usage credits off under Settings > Usage, then run `calibrate attest`',
      ),
    subscription_login_confirmed: z
      .boolean(`It must be true. ${RENEW}`)
      .refine(
        (confirmed) => confirmed,
        'Sign in with your subscription (`claude auth login`), then run `calibrate attest`',
      ),
    checked_at: z.coerce.string().transform((written, context) => {
      const read = readDate(written);
      if ('fault' in read) return refuse(context, written, DATE_REMEDIES[read.fault]);
      const age = daysBetween(read.date, today);
      if (age < 0) return refuse(context, written, `That is in the future; today is ${today}. ${RENEW}`);
      if (age > maxAgeDays)
        return refuse(context, written, `That is ${age} days old, and the limit is ${maxAgeDays}. ${RENEW}`);
      return read.date;
    }),
    evidence: z
      .string()
      .trim()
      .refine((text) => !PLACEHOLDER.test(text), 'Replace the placeholder with what you saw'),
  });
}
export type Attestation = z.infer<ReturnType<typeof attestationSchema>>;

/** JSON is read as YAML, which gives every fault a line and forgives a trailing comma. */
export function parseAttestation(text: string, file: string, freshness: Freshness): Attestation {
  return openYaml(text, file).read(attestationSchema(freshness));
}
