import { keepDecision, useDecision, type Verdict } from '../../run/verdict.ts';
import { plural } from '../../text.ts';
import { CONDITIONS, evidenceOf, totalsAgree } from './evidence.ts';
import { testsOf, type Sequence, type Test } from './sequence.ts';
import type { StudyPlan } from './terms.ts';
import { claimsOf, formatEvidence, percent } from './wording.ts';

/** The last candidate that switched is the one approved. */
export function verdictOf(plan: StudyPlan, sequence: Sequence): Verdict {
  const tests = testsOf(sequence);
  const approved = tests.findLast(({ ending }) => ending === 'switch');
  const deciding = approved ?? sequence.current;
  const untested = plan.terms.tests.slice(tests.length);
  return {
    decision: approved ? useDecision(approved.candidate) : keepDecision(plan.baseline.name),
    valid: deciding.ending !== 'withheld',
    approved: approved?.candidate ?? null,
    summary: summaryOf(plan, deciding),
    reasons: [
      ...tests.flatMap((test) => reasonsOf(plan, test)),
      ...untested.map(
        ({ candidate }) => `${candidate} was not tested, since the candidate before it did not switch.`,
      ),
    ],
    pairs: Math.max(...tests.map(({ tally }) => tally.pairs)),
    details: {
      outcome: deciding.ending,
      extends: plan.terms.extends?.run_id ?? null,
      candidates: tests.map(({ candidate, ending, threshold, tally }) => ({
        name: candidate,
        outcome: ending,
        pairs: tally.pairs,
        threshold,
        evidence: evidenceOf(tally),
        losses: tally.losses,
        wins: tally.wins,
        restarted: tally.restarted,
      })),
    },
  };
}

function summaryOf({ baseline }: StudyPlan, { candidate, ending, tally }: Test): string {
  const pairs = plural(tally.pairs, 'pair');
  switch (ending) {
    case 'switch':
      return `Switch to ${candidate}: over ${pairs} it did these tasks about as well as ${baseline.name}, for ${percent(1 - tally.candidate_cost / tally.baseline_cost)} less.`;
    case 'futile':
      return `Keep ${baseline.name}: after ${pairs}, ${candidate} looked too unpromising to spend more on.`;
    case 'withheld':
      return `Keep ${baseline.name}: too many trials of ${candidate} were restarted for its results to be trusted.`;
    default:
      return `Keep ${baseline.name} for now: ${pairs} did not settle whether ${candidate} can replace it.`;
  }
}

function reasonsOf(
  { terms, experiment }: StudyPlan,
  { candidate, ending, threshold, tally }: Test,
): string[] {
  const evidence = evidenceOf(tally);
  const claims = claimsOf(terms);
  const reasons = CONDITIONS.map((condition) => {
    const value = evidence[condition];
    const standing =
      value >= threshold
        ? `reaching the threshold of ${threshold}`
        : value <= terms.futility
          ? `at or under the futility line of ${terms.futility}`
          : `short of the threshold of ${threshold}`;
    return `Evidence that ${candidate} ${claims[condition]}: ${formatEvidence(value)}, ${standing}.`;
  });
  if (ending === 'switch') return reasons;
  if (ending === 'futile')
    return [...reasons, `That makes ${candidate} unpromising; it does not prove it worse.`];

  if (!totalsAgree(tally, terms))
    reasons.push(`In total, ${candidate} took too many more model calls or did not cost enough less.`);
  if (tally.restarted / tally.pairs > terms.max_restarted_share) {
    reasons.push(
      `${tally.restarted} of ${plural(tally.pairs, 'trial')} of ${candidate} were restarted after their first reply; a switch allows ${percent(terms.max_restarted_share)}.`,
    );
  }
  if (tally.pairs < terms.opening_pairs)
    reasons.push(`A switch takes at least ${terms.opening_pairs} pairs.`);
  return [
    ...reasons,
    `\`calibrate run ${experiment} --extend\` adds pairs to this study, on the same client version.`,
  ];
}
