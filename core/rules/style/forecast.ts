import { plural } from '../../text.ts';
import { pairsOf } from './schedule.ts';
import type { StylePlan } from './terms.ts';
import { tooFewPrompts } from './warnings.ts';

/** An open question takes more model calls than the known repair that the default cap is for. */
const FEWEST_TURNS = 15;

export function forecast(plan: StylePlan) {
  const pairs = pairsOf(plan);
  const trials = 2 * pairs.length;
  const messages = 2 * pairs.reduce((total, pair) => total + (pair.messages?.length ?? 1), 0);
  const { max_turns } = plan.limits;
  const lowCap = `A reply that takes more than ${plural(max_turns, 'model call')} is paid for and then left out. Consider \`limits: { max_turns: 25 }\`.`;
  const warnings = [...tooFewPrompts(plan.terms), ...(max_turns < FEWEST_TURNS ? [lowCap] : [])];
  return { expectedTrials: trials, maxTrials: trials, messages, warnings };
}
