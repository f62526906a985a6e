import { namesClients, type Plan } from '../experiment/plan.ts';
import { bindRule } from '../rules/index.ts';
import { countTrials } from '../rules/procedures.ts';
import { addPair, emptyTally, evidenceOf } from '../rules/study/evidence.ts';
import { taskOfPair } from '../rules/study/procedure.ts';
import { observe } from '../rules/study/sequence.ts';
import { StudyTerms } from '../rules/study/terms.ts';
import { suiteWarnings } from '../rules/suite.ts';
import type { TrialResult } from '../run/trial.ts';
import { keepDecision, type Verdict } from '../run/verdict.ts';
import type { Control, Preflight, Results } from './results.ts';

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
  const verdict = replay(plan, trials);
  if (!plan.shared || !verdict.approved || !failsHere(plan, trials)) return verdict;
  const reason = `The members together support ${verdict.approved}, but on this machine's own pairs it failed too often.`;
  const withheld = withoutEvidence(plan, [reason, ...verdict.reasons], trials);
  return { ...withheld, details: { ...verdict.details, outcome: 'withheld', cause: 'own_pairs' } };
}

/** Whether a member's own pairs make a claim on passes futile. */
function failsHere(plan: Plan, trials: TrialResult[]): boolean {
  const terms = StudyTerms.parse(plan.terms);
  const own = trials.filter(({ member }) => !member).map((trial) => observe(trial, terms));
  const tally = own
    .filter(({ arm }) => arm === plan.baseline.name)
    .flatMap((baseline) =>
      own
        .filter(({ pair, arm }) => pair === baseline.pair && arm !== baseline.arm)
        .map((candidate) => ({ baseline, candidate })),
    )
    .reduce((soFar, pair) => addPair(soFar, pair, terms), emptyTally(terms));
  const { pass, solved } = evidenceOf(tally);
  return Math.min(pass, solved) <= terms.futility;
}

export function withoutEvidence(plan: Plan, reasons: string[], trials: TrialResult[]): Verdict {
  const pairs = trials.map(({ pair }) => pair);
  // These two rules never choose a setting, so they have none to keep.
  const fallback = ['compare', 'style'].includes(plan.rule) ? 'INCONCLUSIVE' : undefined;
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

function replay(stored: Plan, trials: TrialResult[]): Verdict {
  const { rule, plan } = bindRule(stored);
  const { counted, missing } = countTrials(plan, trials);
  const stray = trials.find((trial, index) => index < counted.length && !counted.includes(trial));
  const gap = missing
    ? `Pair ${missing.pair} has no result of ${missing.arm}.`
    : `Trial ${stray?.label} is out of place.`;
  // A run that was cut short lacks only its last trials. Any other gap was made afterwards.
  const isWhole = !stray && (!missing || counted.length === trials.length);
  return (isWhole ? rule.verdict(plan, counted) : undefined) ?? withoutEvidence(plan, [gap], trials);
}

/** What a reader must know before trusting a run's answer. */
export function warningsAbout({
  plan,
  preflight,
  trials,
}: Pick<Results, 'plan' | 'preflight' | 'trials'>): string[] {
  const earlier = StudyTerms.safeParse(plan.terms).data;
  const extended = earlier?.extends?.observations.map((seen) => ({
    ...seen,
    task: taskOfPair({ ...plan, terms: earlier }, seen.pair),
  }));
  return [
    ...(plan.aliases_moved ?? []),
    ...aliasesReadDifferently(plan, preflight.applied),
    ...suiteWarnings(plan, [...(extended ?? []), ...trials]),
  ];
}

/** Two clients may read one alias, or a missing effort, differently. The difference is then not the client's alone. */
function aliasesReadDifferently(plan: Plan, applied: Preflight['applied']): string[] {
  const { baseline } = plan;
  const given = (arm: string) => `${applied[arm]?.model} at ${applied[arm]?.effort ?? 'no'} effort`;
  return (namesClients(plan) ? plan.candidates : [])
    .filter(({ model, effort }) => model === baseline.model && effort === baseline.effort)
    .filter(({ name }) => given(name) !== given(baseline.name))
    .map(
      ({ name }) =>
        `${baseline.name} and ${name} ask for the same model and effort, but their clients gave ${given(baseline.name)} and ${given(name)}.`,
    );
}
