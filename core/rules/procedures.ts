// Each rule's procedure, apart from its report so that the workflow can bundle it.
import { InputError } from '../errors.ts';
import type { TrialResult } from '../run/trial.ts';
import { canaryProcedure } from './canary/procedure.ts';
import { compareProcedure } from './compare/procedure.ts';
import { quickProcedure } from './quick/procedure.ts';
import { PublicPlan, type Procedure } from './rule.ts';
import { studyProcedure } from './study/procedure.ts';
import { styleProcedure } from './style/procedure.ts';

const PROCEDURES = {
  quick: quickProcedure,
  study: studyProcedure,
  canary: canaryProcedure,
  style: styleProcedure,
  compare: compareProcedure,
} satisfies Record<string, Procedure>;
export type RuleName = keyof typeof PROCEDURES;

/** A stored run may be of a later release's rule. */
export function ruleName(name: string): RuleName {
  if (Object.hasOwn(PROCEDURES, name)) return name as RuleName;
  throw new InputError({
    problem: `This release has no rule "${name}".`,
    remedy: 'Upgrade effort-calibrator.',
  });
}

const publicPlans = new WeakMap<PublicPlan, PublicPlan>();

/** A plan's procedure, and the part of the plan that it takes. */
export function procedureOf(whole: PublicPlan): { procedure: Procedure; plan: PublicPlan } {
  const procedure: Procedure = PROCEDURES[ruleName(whole.rule)];
  const plan = publicPlans.get(whole) ?? {
    ...PublicPlan.parse(whole),
    terms: procedure.publicTerms.parse(whole.terms),
  };
  publicPlans.set(whole, plan);
  return { procedure, plan };
}

export const trialKey = (pair: number, arm: string) => `${pair} ${arm}`;

/**
 * Folds these trials in registered order, as far as they go. `counted` ends with what there is of the pair that is due,
 * and `missing` names the first trial that this pair lacks.
 */
export function countTrials(whole: PublicPlan, trials: TrialResult[]) {
  const { procedure, plan } = procedureOf(whole);
  // Of two for one turn, the first is the one that was asked for.
  const byKey = new Map(trials.toReversed().map((trial) => [trialKey(trial.pair, trial.arm), trial]));
  const counted: TrialResult[] = [];
  for (let state = procedure.start(plan); ;) {
    const [due] = procedure.pairsDue(plan, state);
    if (!due) return { state, counted, missing: undefined };
    const task = procedure.taskOf(plan, due.number);
    const found = due.arms
      .flatMap((arm) => byKey.get(trialKey(due.number, arm)) ?? [])
      .filter((trial) => trial.task === task);
    counted.push(...found);
    const arm = due.arms.find((name) => !found.some((trial) => trial.arm === name));
    if (arm !== undefined) return { state, counted, missing: { pair: due.number, arm, arms: due.arms } };
    state = procedure.fold(plan, state, found);
  }
}
