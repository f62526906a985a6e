import * as z from 'zod';
import { InputError } from '../../errors.ts';
import type { Rule } from '../rule.ts';
import { describe, lead, report } from './report.ts';
import { tallyOf, CompareTerms } from './procedure.ts';
import { verdictOf } from './verdict.ts';

/** A ladder: several arms meet the same tasks within a budget, and none is approved. */
export const compare: Rule<unknown, CompareTerms> = {
  options: z.object({}),
  terms: CompareTerms,
  register({ draft }) {
    if (draft.tasks.length > 0) return { resamples: 1000 };
    throw new InputError({ problem: 'A ladder needs tasks.', remedy: 'List them under "tasks".' });
  },
  describe,
  verdict(plan, trials) {
    const tally = tallyOf(plan, trials);
    return tally.pairs > 0 ? verdictOf(plan, tally) : undefined;
  },
  lead,
  report,
};
