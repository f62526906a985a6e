import { InputError } from '../errors.ts';
import type { Plan } from '../experiment/plan.ts';
import { canary } from './canary/rule.ts';
import { compare } from './compare/rule.ts';
import { quick } from './quick/rule.ts';
import type { Rule } from './rule.ts';
import { study } from './study/rule.ts';
import { style } from './style/rule.ts';

const RULES: Record<string, Rule> = { quick, study, canary, style, compare };

/** The rules that an experiment file may name. */
export const EXPERIMENT_RULES = ['quick', 'study', 'style', 'compare'] as const;

/** A stored run may be of a later release's rule. */
export const findRule = (name: string) => (Object.hasOwn(RULES, name) ? RULES[name] : undefined);

export function ruleNamed(name: string): Rule {
  const rule = findRule(name);
  if (rule) return rule;
  throw new InputError({
    problem: `This release has no rule "${name}".`,
    remedy: 'Upgrade effort-calibrator.',
  });
}

/** A stored plan's rule, and the plan with its terms checked against that rule. */
export function bindRule(stored: Plan): { rule: Rule; plan: Plan } {
  const rule = ruleNamed(stored.rule);
  return { rule, plan: { ...stored, terms: rule.terms.parse(stored.terms) } };
}
