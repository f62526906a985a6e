import type { Block } from '../report/document.ts';
import { armsOf, type Plan } from '../experiment/plan.ts';
import type { TrialSpec } from '../run/trial.ts';
import { canary } from './canary/rule.ts';
import { compare } from './compare/rule.ts';
import { procedureOf, ruleName, type RuleName } from './procedures.ts';
import { quick, scriptLabel } from './quick/rule.ts';
import type { Rule } from './rule.ts';
import { study } from './study/rule.ts';
import { style } from './style/rule.ts';
import { styleTrial } from './style/schedule.ts';

const RULES: Record<RuleName, Rule> = { quick, study, canary, style, compare };

/** The rules that an experiment file may name. */
export const EXPERIMENT_RULES = ['quick', 'study', 'style', 'compare'] as const;

export const ruleNamed = (name: string) => RULES[ruleName(name)];

/** A stored plan's rule, and the plan with its terms checked against that rule. */
export function bindRule(stored: Plan): { rule: Rule; plan: Plan } {
  const rule = ruleNamed(stored.rule);
  return { rule, plan: { ...stored, terms: rule.terms.parse(stored.terms) } };
}

/** One trial of a plan. `number` is its turn to start, and leads its label so that a run's files sort in that order. */
export function specifyTrial(whole: Plan, pair: number, arm: string, number: number): TrialSpec {
  const { procedure, plan } = procedureOf(whole);
  const task = procedure.taskOf(plan, pair);
  if (task === undefined || !armsOf(whole).some(({ name }) => name === arm))
    throw new RangeError(`The plan has no trial of ${arm} in pair ${pair}.`);
  const trial = {
    number,
    label: `${String(number).padStart(4, '0')}_${arm.replace(/[^\w.-]+/g, '_')}`,
    pair,
    arm,
    task,
  };
  if (plan.rule === 'quick') return { ...trial, label: scriptLabel(whole, arm) };
  return plan.rule === 'style' ? { ...trial, ...styleTrial(whole, pair, arm) } : trial;
}

export function describeRule(stored: Plan): Block[] {
  const { rule, plan } = bindRule(stored);
  return rule.describe(plan);
}

/** Those of the first pair, whose workspaces are measured before any model call. */
export function firstTrials(whole: Plan): TrialSpec[] {
  const { procedure, plan } = procedureOf(whole);
  const [pair] = procedure.pairsDue(plan, procedure.start(plan));
  if (!pair) throw new Error(`The ${plan.rule} rule asked for no trial.`);
  return pair.arms.map((arm, index) => specifyTrial(whole, pair.number, arm, index + 1));
}
