// The plans that an attestation may name, and the models that each includes. A stored one is judged by these too.

/** The known plans whose subscription includes Fable. */
export const PLAN_TIERS = [
  'Max plan',
  'Ultra plan',
  'premium seat on Team plan',
  'premium seat on seat-based Enterprise plan',
] as const;

/** On these, print mode bills Fable to usage credits without asking. */
export const TIERS_WITHOUT_FABLE = [
  'Pro plan',
  'standard seat on Team plan',
  'standard seat on seat-based Enterprise plan',
] as const;

/** The `fable_access` of those plans. */
export const NOT_INCLUDED = 'not_included';

export const PLACEHOLDER =
  /^(<.*>|\[.*\]|\.{3}|…|todo|tbd|(replace|fill|change)[ _-]?(me|in|with|this)\b.*)$/i;

/** A known plan by its usual name, and any other as written. Undefined for what is no subscription. */
export function recognisePlanTier(written: string): string | undefined {
  const simplify = (text: string) =>
    text
      .toLowerCase()
      .replace(/[^a-z0-9×]+/g, ' ')
      .trim();
  if (/^(claude )?max( plan)?( (5|20) ?[x×])?( plan)?$/.test(simplify(written))) return 'Max plan';
  if (/^(claude )?pro( plan)?$/.test(simplify(written))) return 'Pro plan';
  if (/^(claude )?ultra( plan)?$/.test(simplify(written))) return 'Ultra plan';
  // Which seat it is decides whether Fable is included.
  const isSeatless = /\b(team|enterprise)\b/.test(simplify(written)) && !/\bseat\b/.test(simplify(written));
  if (
    isSeatless ||
    PLACEHOLDER.test(written.trim()) ||
    /^$|\b(free|api|console|none|another)\b/.test(simplify(written))
  )
    return undefined;
  return (
    [...PLAN_TIERS, ...TIERS_WITHOUT_FABLE].find((tier) => simplify(tier) === simplify(written)) ??
    written.trim()
  );
}

export const lacksFable = (plan: string) => /\b(pro|standard)\b/i.test(plan);

export const isKnownToIncludeFable = (plan: string) =>
  PLAN_TIERS.some((tier) => tier === recognisePlanTier(plan));

export const FAMILIES_ON_EVERY_PLAN = ['opus', 'sonnet', 'haiku'];

/** A family that is not known here may be metered too, so it counts as not included. */
export const isOnEveryPlan = (model: string) =>
  FAMILIES_ON_EVERY_PLAN.includes(/^claude-[\d-]*([a-z]+)/.exec(model)?.[1] ?? '');
