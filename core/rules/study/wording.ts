import { dollars, plural } from '../../text.ts';
import type { Condition } from './evidence.ts';
import type { StudyTerms } from './terms.ts';

export const CONDITION_NAMES: Record<Condition, string> = {
  pass: 'passes',
  solved: 'solved',
  turns: 'turns',
  cost: 'cost',
};

/** Each completes "the candidate…". */
export function claimsOf(terms: StudyTerms): Record<Condition, string> {
  return {
    pass: `passes within ${Math.round(terms.pass_margin * 100)} points of the baseline's rate`,
    solved: `loses on balance under ${percent(terms.solved_margin ?? 0)} of the pairs that either arm passes`,
    turns: `averages under ${plural(terms.turn_margin ?? 0, 'extra model call')}`,
    cost:
      terms.min_saving < 0
        ? `typically costs under ${percent(-terms.min_saving)} more`
        : `typically costs ${terms.min_saving > 0 ? `over ${percent(terms.min_saving)} ` : ''}less`,
  };
}

/** Rounded down, so that evidence short of a threshold never reads as reaching it. */
export function formatEvidence(evidence: number): string {
  if (evidence >= 10_000) return '>9999';
  const scale = evidence < 1 ? 100 : evidence < 100 ? 10 : 1;
  return String(Math.floor(evidence * scale) / scale);
}

export function percent(share: number): string {
  return `${Math.round(share * 100) || 0}%`;
}

export function formatCost(
  cost: number,
  { cost_measure }: StudyTerms,
  beside: (number | null)[] = [],
): string {
  return cost_measure === 'tokens' ? plural(Math.round(cost), 'token') : dollars(cost, beside);
}

/** A difference in pass rate, in signed points. */
export function points(difference: number): string {
  const whole = Math.round(difference * 100) || 0;
  return `${whole > 0 ? '+' : ''}${whole}`;
}

export const cutCause = (terms: StudyTerms) => (terms.stand_ins ? 'limit or a stand-in' : 'limit');

/** A bound on the total of a candidate that need not save, to follow "costs". */
export const atMostDearer = (saving: number) => (saving < 0 ? `under ${percent(-saving)} more` : 'no more');
