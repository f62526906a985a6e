import { Limits } from '../../core/experiment/plan.ts';
import { compare } from '../../core/rules/compare/rule.ts';
import type { ComparePlan } from '../../core/rules/compare/tally.ts';
import { armAt, draftOf, type Draft } from './studies.ts';

/** High, medium and low, unless `changes` says otherwise. */
export function registerLadder(limits: Partial<Limits> = {}, changes: Partial<Draft> = {}): ComparePlan {
  const draft = draftOf({
    experiment: 'ladder',
    rule: 'compare',
    candidates: [armAt('medium'), armAt('low')],
    limits: Limits.parse({ max_pairs: 20, max_cost_usd: 1e6, ...limits }),
    ...changes,
  });
  return {
    ...draft,
    terms: compare.register({ draft, options: {}, files: {}, cites: null, pastRuns: () => [] }),
  };
}
