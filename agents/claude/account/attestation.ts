import * as z from 'zod';
import {
  isKnownToIncludeFable,
  lacksFable,
  NOT_INCLUDED,
  PLACEHOLDER,
  PLAN_TIERS,
  recognisePlanTier,
  TIERS_WITHOUT_FABLE,
} from '../../../core/evidence/subscription.ts';
import { daysBetween, readDate } from '../../../core/input/date.ts';
import { fold } from '../../../core/input/tidy.ts';
import { openYaml } from '../../../core/input/yaml-file.ts';
import { shellQuote } from '../../../core/text.ts';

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

const Claim = z.object({ plan_tier: z.string().catch(''), fable_access: z.string().catch('') });

/**
 * What the user saw under Settings > Usage. Only a state in which nothing is metered passes, so a plan without Fable
 * must say that it is not included. `claim` is what the file says of the two.
 */
export function attestationSchema({ today, maxAgeDays }: Freshness, claim: z.infer<typeof Claim>) {
  const isWithoutFable = !isKnownToIncludeFable(claim.plan_tier) && fold(claim.fable_access) === NOT_INCLUDED;
  const access = isWithoutFable ? NOT_INCLUDED : 'included_subscription';
  const refuse = (context: z.RefinementCtx, input: string, message: string) => {
    context.addIssue({ code: 'custom', input, message });
    return z.NEVER;
  };
  return z.object({
    plan_tier: z.string().transform((written, context) => {
      const tier = recognisePlanTier(written);
      if (!tier) {
        const tiers = [...PLAN_TIERS, ...TIERS_WITHOUT_FABLE].join('; ');
        return refuse(context, written, `It must name your subscription, such as: ${tiers}. ${RENEW}`);
      }
      if (isWithoutFable || !lacksFable(tier)) return tier;
      const command = `calibrate attest --plan ${shellQuote(tier)} --credits-off --subscription-login`;
      return refuse(
        context,
        written,
        `On that plan Fable is metered, so it cannot be attested as included. For the other models, run \`${command}\``,
      );
    }),
    fable_access: z
      .string()
      .refine(
        (written) => fold(written) === access,
        `It must be ${lacksFable(claim.plan_tier) ? NOT_INCLUDED : access}. ${RENEW}`,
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
  const yaml = openYaml(text, file);
  return yaml.read(attestationSchema(freshness, yaml.read(Claim)));
}
