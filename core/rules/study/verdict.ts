import type { Arm } from '../../experiment/arm.ts';
import { runCommand } from '../../run/run.ts';
import { keepDecision, useDecision, type Verdict } from '../../run/verdict.ts';
import { moreWork, plural } from '../../text.ts';
import {
  conclusionOf,
  conditionsOf,
  evidenceOf,
  evidenceWithoutCuts,
  savesInTotal,
  solvesForNoMore,
  turnsAgree,
  type Cause,
} from './evidence.ts';
import { figuresOf } from './figures.ts';
import { testsOf, type Sequence, type Test } from './sequence.ts';
import { claimsSaving, termsOf, type StudyPlan, type StudyTerms } from './terms.ts';
import { atMostDearer, claimsOf, cutCause, formatCost, formatEvidence, percent, points } from './wording.ts';

/** The last candidate that switched is the one approved. */
export function verdictOf(plan: StudyPlan, sequence: Sequence): Verdict {
  const tests = testsOf(sequence);
  const approved = tests.findLast(({ ending }) => ending === 'switch');
  const deciding = approved ?? sequence.current;
  const planOf = (test: Test) => ({ ...plan, terms: termsOf(plan.terms, test) });
  const untested = plan.terms.tests.slice(tests.length);
  return {
    decision: approved ? useDecision(approved.candidate) : keepDecision(plan.baseline.name),
    valid: deciding.ending !== 'withheld',
    approved: approved?.candidate ?? null,
    summary: summaryOf(planOf(deciding), deciding),
    reasons: [
      ...tests.flatMap((test) => reasonsOf(planOf(test), test)),
      ...untested.map(
        ({ candidate }) => `${candidate} was not tested, since the candidate before it did not switch.`,
      ),
    ],
    pairs: Math.max(...tests.map(({ tally }) => tally.pairs)),
    details: {
      outcome: deciding.ending,
      extends: plan.terms.extends?.run_id ?? null,
      cause: causeOf(deciding, planOf(deciding).terms),
      candidates: tests.map((test) => detailsOf(test, planOf(test).terms)),
    },
  };
}

function causeOf({ tally, threshold }: Test, terms: StudyTerms): Cause | null {
  return conclusionOf(tally, terms, threshold)?.cause ?? null;
}

function detailsOf(test: Test, terms: StudyTerms) {
  const { candidate, ending, threshold, tally } = test;
  const { pass, solved, turns, cost } = evidenceOf(tally);
  return {
    name: candidate,
    outcome: ending,
    cause: causeOf(test, terms),
    pairs: tally.pairs,
    threshold,
    evidence: {
      pass,
      solved: terms.solved_margin === undefined ? null : solved,
      turns: terms.turn_margin === undefined ? null : turns,
      cost,
    },
    losses: tally.losses,
    wins: tally.wins,
    restarted: tally.restarted,
    ...figuresOf(tally, terms),
  };
}

function summaryOf({ baseline, candidates, terms }: StudyPlan, test: Test): string {
  const { candidate, ending, tally } = test;
  const pairs = plural(tally.pairs, 'pair');
  if (ending === 'switch') {
    const tokensOf = (arm?: Arm) => arm?.setup?.everyday_tokens ?? 0;
    const fewer = tokensOf(baseline) - tokensOf(candidates.find(({ name }) => name === candidate));
    const gain = claimsSaving(terms)
      ? `for ${percent(1 - tally.candidate_cost / tally.baseline_cost)} less`
      : `with ${plural(fewer, 'token')} fewer on every turn`;
    return `Switch to ${candidate}: over ${pairs} it did these tasks about as well as ${baseline.name}, ${gain}.`;
  }
  const cause = causeOf(test, terms);
  if (!cause)
    return `Keep ${baseline.name} for now: ${pairs} did not settle whether ${candidate} can replace it.`;
  const why: Record<Cause, string> = {
    pass: `after ${pairs}, ${candidate} was failing too often to spend more on`,
    solved: `after ${pairs}, ${candidate} was failing too many of the tasks that can be passed`,
    turns: `after ${pairs}, ${candidate} was taking too many model calls to spend more on`,
    cost: `after ${pairs}, ${candidate} was ${claimsSaving(terms) ? 'saving too little' : 'costing too much'} to spend more on`,
    restarts: `too many trials of ${candidate} were restarted for its results to be trusted`,
    cuts: `limits${terms.stand_ins ? ' or stand-ins' : ''} cut ${tally.baseline_cuts} of its ${plural(tally.pairs, 'trial')} short, which could have decided the study`,
    weak_baseline: `it passed only ${tally.baseline_passes} of ${plural(tally.pairs, 'trial')} itself, so these tasks show nothing about ${candidate}`,
  };
  return `Keep ${baseline.name}: ${why[cause]}.`;
}

/** What a switch gives a subscriber, if the allowance goes by list prices. */
export function weeklyGain({ metered, terms }: StudyPlan, { ending, tally }: Test): string | undefined {
  const { baseline, candidate } = figuresOf(tally, terms);
  if (
    metered ||
    ending !== 'switch' ||
    !claimsSaving(terms) ||
    !baseline.cost_per_solved ||
    !candidate.cost_per_solved
  )
    return undefined;
  return moreWork(candidate.cost_per_solved / baseline.cost_per_solved);
}

/** Both pass rates with the interval of their difference, the cost for each task solved, and any cuts. */
function figureSentences(plan: StudyPlan, test: Test): string[] {
  const { baseline, terms } = plan;
  const { candidate, tally } = test;
  const gain = weeklyGain(plan, test);
  const { baseline: base, candidate: tested, pass_difference: difference } = figuresOf(tally, terms);
  return [
    `${candidate} passed ${tested.passed} of ${plural(tally.pairs, 'trial')} (${percent(tested.pass_rate)}) and ${baseline.name} ${base.passed} (${percent(base.pass_rate)}): a difference of ${points(difference.estimate)} points (90% interval ${points(difference.low)} to ${points(difference.high)}).`,
    ...(base.cost_per_solved !== null && tested.cost_per_solved !== null
      ? [
          `Each task solved cost ${formatCost(tested.cost_per_solved, terms)} with ${candidate} and ${formatCost(base.cost_per_solved, terms)} with ${baseline.name}, failed trials included.`,
        ]
      : []),
    ...(gain ? [`On ${candidate}, that is ${gain}.`] : []),
    ...(base.cut + tested.cut > 0
      ? [
          `A ${cutCause(terms)} cut short ${plural(base.cut, 'trial')} of ${baseline.name} and ${tested.cut} of ${candidate}.`,
        ]
      : []),
  ];
}

function reasonsOf(plan: StudyPlan, test: Test): string[] {
  const { terms } = plan;
  const { candidate, threshold, tally } = test;
  const evidence = evidenceOf(tally);
  const claims = claimsOf(terms);
  const standings = conditionsOf(terms).map((condition) => {
    const value = evidence[condition];
    const standing =
      value >= threshold
        ? `reaching the threshold of ${threshold}`
        : value <= terms.futility
          ? `at or under the futility line of ${terms.futility}`
          : `short of the threshold of ${threshold}`;
    return `Evidence that ${candidate} ${claims[condition]}: ${formatEvidence(value)}, ${standing}.`;
  });
  return [...figureSentences(plan, test), ...standings, ...obstaclesOf(plan, test)];
}

/** What stood in the way of a switch, and what to do next. */
function obstaclesOf({ terms, baseline, ...plan }: StudyPlan, test: Test): string[] {
  const { candidate, ending, threshold, tally } = test;
  if (ending === 'switch') return [];
  const { worthwhile_saving: worthwhile, min_baseline_pass_rate: floor } = terms;
  const cause = causeOf(test, terms);
  const evidence = evidenceOf(tally);
  const said = (...sentences: (string | false)[]) => sentences.filter((sentence) => sentence !== false);
  if (ending === 'futile') {
    return said(
      cause === 'cost' &&
        worthwhile !== undefined &&
        `Evidence that ${candidate} ${worthwhile <= 0 ? `costs ${atMostDearer(worthwhile)}` : `saves a worthwhile ${percent(worthwhile)}`}: ${formatEvidence(evidence.worthwhile)}, at or under the futility line of ${terms.futility}.`,
      `That makes ${candidate} unpromising; it does not prove it worse.`,
    );
  }
  const canGoOn = conclusionOf(tally, { ...terms, max_pairs: Infinity }, threshold) === null;
  return said(
    !turnsAgree(tally, terms) && `In total, ${candidate} took too many more model calls.`,
    !savesInTotal(tally, terms) &&
      (claimsSaving(terms)
        ? `In total, ${candidate} did not cost ${worthwhile === undefined ? 'enough' : percent(worthwhile)} less.`
        : `In total, ${candidate} had to cost ${atMostDearer(worthwhile ?? 0)}, and did not.`),
    terms.never_dearer &&
      !solvesForNoMore(tally) &&
      `Each task that ${candidate} solved cost more than with ${baseline.name}.`,
    tally.restarted / tally.pairs > terms.max_restarted_share &&
      `${tally.restarted} of ${plural(tally.pairs, 'trial')} of ${candidate} were restarted after their first reply; a switch allows ${percent(terms.max_restarted_share)}.`,
    cause === 'cuts' &&
      `Had the cut trials of ${baseline.name} passed, the evidence on passes would be ${formatEvidence(evidenceWithoutCuts(tally, terms))}. Raise the limit that they reached, under \`limits\`,${terms.stand_ins ? ' or name the server under `live_mcp`,' : ''} and start a new study.`,
    tally.baseline_passes / tally.pairs < floor &&
      `A switch needs ${baseline.name} to pass at least ${percent(floor)} of its trials. Read in the report why they failed: the tasks may be unfair, or the limits too low.`,
    tally.pairs < terms.opening_pairs && canGoOn && `A switch takes at least ${terms.opening_pairs} pairs.`,
    canGoOn &&
      !plan.shared &&
      `\`${runCommand(plan)} --extend\` adds pairs to this study, on the same client version.`,
  );
}
