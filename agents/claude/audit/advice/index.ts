import { plural } from '../../../../core/text.ts';
import type { Audit } from '../audit.ts';
import { sumEstimates } from '../context.ts';
import { isSaving, isWorthTrimming, KEPT_CHARACTERS } from '../trim-skills.ts';
import type { Advice, Means } from './advice.ts';
import { effortAdvice, instructionAdvice, turnsUnder } from './experiments.ts';
import { modelHookAdvice, stopHookAdvice } from './hooks.ts';
import { unusedPartsAdvice } from './unused-parts.ts';

/** The largest cost of each kind, largest first. They overlap: an extra turn also reads CLAUDE.md. */
export function advise(audit: Audit, means: Means): Advice[] {
  return [
    effortAdvice(audit, means),
    stopHookAdvice(audit, means),
    instructionAdvice(audit, means),
    skillAdvice(audit, means),
    unusedPartsAdvice(audit, means),
    modelHookAdvice(audit),
  ]
    .filter((advice) => advice !== undefined)
    .map((advice) => ({ usd: priceOf(advice, audit, means), ...advice }))
    .sort((a, b) => (b.usd ?? 0) - (a.usd ?? 0) || (b.tokens ?? -1) - (a.tokens ?? -1));
}

/** What goes with every turn is read from the cache. An extra turn costs as any other. */
function priceOf(
  { tokens, estimated }: Advice,
  { by_model, totals }: Audit,
  { prices, usdOf }: Means,
): number | undefined {
  const whole = by_model.map((row) =>
    estimated ? row.total_tokens * (prices?.get(row.model)?.cache_read ?? 0) : (usdOf?.(row) ?? 0),
  );
  return (whole.reduce((sum, usd) => sum + usd, 0) * (tokens ?? 0)) / totals.total_tokens || undefined;
}

function skillAdvice(audit: Audit, { trimSaving = 0 }: Means): Advice | undefined {
  const long = audit.context.skills.filter(isWorthTrimming);
  if (!isSaving(trimSaving)) return undefined;
  return {
    kind: 'skills',
    title: plural(long.length, 'long skill description'),
    tokens: long.reduce((sum, skill) => sum + skill.estimated_tokens * turnsUnder(skill.scope, audit), 0),
    estimated: true,
    finding: `About ${plural(sumEstimates(long), 'token')} go with every turn, whether or not a skill is used. A skill's body costs nothing until then. With the patch, Claude Code sent ${plural(trimSaving, 'token')} fewer.`,
    tokens_saved_per_turn: trimSaving,
    steps: [
      {
        instruction: `Print a patch that keeps up to ${KEPT_CHARACTERS} characters of each and moves the rest into the body:`,
        file: null,
        text: 'calibrate audit --trim-skills',
      },
    ],
  };
}
