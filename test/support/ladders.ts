import type { Limits } from '../../core/experiment/limits.ts';
import type { ComparePlan } from '../../core/rules/compare/procedure.ts';
import { compare } from '../../core/rules/compare/rule.ts';
import { armAt, draftOf, limitsWith, type Draft } from './studies.ts';

/** High, medium and low, unless `changes` says otherwise. */
export function registerLadder(limits: Partial<Limits> = {}, changes: Partial<Draft> = {}): ComparePlan {
  const draft = draftOf({
    experiment: 'ladder',
    rule: 'compare',
    candidates: [armAt('medium'), armAt('low')],
    limits: limitsWith({ max_pairs: 20, max_cost_usd: 1e6, ...limits }),
    ...changes,
  });
  return {
    ...draft,
    terms: compare.register({ draft, options: {}, files: {}, earlier: null, pastRuns: () => [] }),
  };
}
