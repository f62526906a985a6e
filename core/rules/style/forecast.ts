import { plural } from '../../text.ts';
import { pairsOf } from './schedule.ts';
import type { StylePlan } from './terms.ts';
import { tooFewPrompts } from './verdict.ts';

export function forecast(plan: StylePlan) {
  const { sequences } = plan.terms;
  const trials = 2 * pairsOf(plan).length;
  const conversations = `${2 * sequences.length} of the trials are conversations, with ${plural(2 * sequences.flat().length, 'message')} in all, and cost more than the rest.`;
  const warnings = [...tooFewPrompts(plan.terms), ...(sequences.length > 0 ? [conversations] : [])];
  return { expectedTrials: trials, maxTrials: trials, warnings };
}
