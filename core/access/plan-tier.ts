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
