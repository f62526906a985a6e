import { forecastLines, forecastRun } from '../core/forecast.ts';
import type { Plan } from '../core/plan.ts';
import { ruleNamed } from '../core/rules/index.ts';
import { pastRuns } from '../host/runs/list.ts';

/** What a run is likely to cost and what to know before agreeing to it, in a few lines. */
export function describeForecast(plan: Plan, projectDir: string): string[] {
  const forecast = forecastRun(plan, pastRuns(projectDir));
  return [...forecastLines(plan, forecast), ...forecast.warnings.map((warning) => `Warning: ${warning}`)];
}

export function isMoreThanOnePair(plan: Plan): boolean {
  return ruleNamed(plan.rule).forecast(plan).maxTrials > 2;
}
