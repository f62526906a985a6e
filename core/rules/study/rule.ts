import type { Rule } from '../rule.ts';
import { describe } from './describe.ts';
import { register } from './register.ts';
import { lead, report } from './report.ts';
import { observationsOf, replay } from './sequence.ts';
import { StudyOptions, StudyTerms } from './terms.ts';
import { verdictOf } from './verdict.ts';

/** Whether a candidate can replace the baseline. docs/method.md has the statistics. */
export const study: Rule<StudyOptions, StudyTerms> = {
  options: StudyOptions,
  terms: StudyTerms,
  register,
  describe,
  verdict(plan, trials) {
    const sequence = replay(plan.terms, plan.baseline.name, observationsOf(plan.terms, trials));
    return sequence.current.ending ? verdictOf(plan, sequence) : undefined;
  },
  lead,
  report,
};
