import type { Plan } from '../core/plan.ts';
import { ruleNamed } from '../core/rules/index.ts';
import { dollars, plural } from '../core/text.ts';

/** What a run is likely to cost, in a few lines. */
export function describeForecast(plan: Plan): string[] {
  const { expectedTrials, maxTrials } = ruleNamed(plan.rule).forecast(plan);
  const { max_trial_cost_usd, max_cost_usd } = plan.limits;
  const trials =
    expectedTrials === maxTrials
      ? plural(maxTrials, 'trial')
      : `about ${plural(expectedTrials, 'trial')}, at most ${maxTrials}`;
  return [
    `${plan.experiment} takes ${trials}.`,
    `Caps on the client's cost estimate: ${dollars(max_trial_cost_usd)} a trial, ${dollars(Math.min(max_cost_usd, maxTrials * max_trial_cost_usd))} in all.`,
  ];
}

export function isMoreThanOnePair(plan: Plan): boolean {
  return ruleNamed(plan.rule).forecast(plan).maxTrials > 2;
}
