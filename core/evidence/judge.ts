import type { Plan } from '../experiment/plan.ts';
import { bindRule, ruleNamed } from '../rules/index.ts';
import { suiteWarnings } from '../rules/suite.ts';
import type { TrialResult } from '../run/trial.ts';
import { keepDecision, type Verdict } from '../run/verdict.ts';
import type { Control, Results } from './results.ts';

/** The verdict, as a pure function of the plan, the trials and the controls. */
export function judge(plan: Plan, trials: TrialResult[], controls: Control[]): Verdict {
  const failed = controls
    .filter(({ holds }) => !holds)
    .map(({ name, detail }) => `Control failed (${name}): ${detail}.`);
  if (failed.length > 0) return withoutEvidence(plan, failed, trials);
  // The scripted model does every task, so a failure in a rehearsal is this machine's.
  const unready = trials.filter(({ passed }) => plan.rehearsal && !passed).slice(0, 3);
  if (unready.length > 0)
    return withoutEvidence(
      plan,
      unready.map(({ label, reason }) => `The scripted ${label} failed, so a real run would too: ${reason}`),
      trials,
    );
  return replay(plan, trials);
}

export function withoutEvidence(plan: Plan, reasons: string[], trials: TrialResult[]): Verdict {
  const pairs = trials.map(({ pair }) => pair);
  const { fallback } = ruleNamed(plan.rule);
  const outcome = fallback ? 'Nothing is concluded' : `Stay on ${plan.baseline.name}`;
  return {
    decision: fallback ?? keepDecision(plan.baseline.name),
    valid: false,
    approved: null,
    summary: `${outcome} for want of valid evidence. This is no finding about ${plan.candidates.map(({ name }) => name).join(' or ')}.`,
    reasons,
    pairs: new Set(pairs.filter((pair, index) => pairs.indexOf(pair) < index)).size,
    details: {},
  };
}

/** Feeds the rule its trials in registered order. A trial that is missing or out of place ends it. */
function replay(stored: Plan, trials: TrialResult[]): Verdict {
  const { rule, plan } = bindRule(stored);
  let step = rule.start(plan);
  let used = 0;
  while ('trials' in step) {
    const results = trials.slice(used, (used += step.trials.length));
    const absent = step.trials.find((spec, index) =>
      (['number', 'label', 'pair', 'arm', 'task'] as const).some(
        (key) => results[index]?.[key] !== spec[key],
      ),
    );
    if (absent) {
      const early = trials.length < used ? rule.cutShort?.(plan, step.state) : undefined;
      return early ?? withoutEvidence(plan, [`Trial ${absent.label} has no result.`], trials);
    }
    step = rule.advance(plan, step.state, results);
  }
  return step.verdict;
}

/** What a reader must know about the suite before trusting a run's answer. */
export function warningsAbout({ plan: stored, trials }: Pick<Results, 'plan' | 'trials'>): string[] {
  const { rule, plan } = bindRule(stored);
  return rule.outcomes ? suiteWarnings(plan, rule.outcomes(plan, trials)) : [];
}
