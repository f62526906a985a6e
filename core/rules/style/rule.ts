import type { Plan } from '../../experiment/plan.ts';
import type { Exchange, TrialResult } from '../../run/trial.ts';
import type { Verdict } from '../../run/verdict.ts';
import type { Rule } from '../rule.ts';
import { COUNTERS_VERSION } from './counters.ts';
import { describe } from './describe.ts';
import { gather, promptsLost } from './evidence.ts';
import { measureConversation } from './measure.ts';
import { isSpoilt } from './procedure.ts';
import { readEvidence } from './readings.ts';
import { register } from './register.ts';
import { report } from './report/report.ts';
import { Options, Terms } from './terms.ts';
import { conclude, detailsOf } from './verdict.ts';

/** Two arms answer one set of prompts, and their replies are counted. */
export const style: Rule<Options, Terms> = {
  options: Options,
  terms: Terms,
  register,
  describe,
  verdict(plan, trials) {
    const evidence = gather(plan, trials);
    // The prompts alone decide, so a run that ended after them has its verdict.
    const isDecided =
      evidence.prompt.pairs === plan.terms.prompts.length || isSpoilt(plan, promptsLost(evidence));
    return isDecided ? conclude(plan, evidence) : undefined;
  },
  report,
};

/** The `details` of a verdict without valid evidence: figures, with nothing read from them. */
export function unreadStyleDetails(stored: Plan, trials: TrialResult[]): Verdict['details'] {
  const plan = { ...stored, terms: Terms.parse(stored.terms) };
  const evidence = gather(plan, trials);
  return detailsOf(evidence, readEvidence(plan.terms, evidence, false));
}

export const measureReplies = ({ terms }: Plan, exchanges: Exchange[]) =>
  measureConversation(exchanges, Terms.parse(terms).counters_version);

/** Whether the replies of a run would be counted now as they were then. */
export const countsAsRegistered = ({ terms }: Plan) =>
  Terms.parse(terms).counters_version === COUNTERS_VERSION;
