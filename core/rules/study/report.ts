import type { Results } from '../../evidence/results.ts';
import type { Block } from '../../report/document.ts';
import { costsAre } from '../../report/money.ts';
import { plural } from '../../text.ts';
import { describeGrading } from '../suite.ts';
import { differenceChart, evidenceChart } from './charts.ts';
import { uncovered } from './describe.ts';
import { conditionsOf, evidenceOf, measured, scoresOf } from './evidence.ts';
import { figuresOf, type ArmFigures } from './figures.ts';
import { pairsOf, type CountedPair } from './pairs.ts';
import { savingOf } from './saving.ts';
import { observationsOf, replay, testsOf, type Test } from './sequence.ts';
import { termsOf, type Observation, type StudyPlan, type StudyTerms } from './terms.ts';
import { weeklyGain } from './verdict.ts';
import { claimsOf, cutCause, formatCost, formatEvidence, percent, points } from './wording.ts';

function begunTests({ terms, baseline }: StudyPlan, observations: Observation[]): Test[] {
  return testsOf(replay(terms, baseline.name, observations)).filter(({ tally }) => tally.pairs > 0);
}

export function lead({ plan, trials, verdict }: Results<StudyTerms>): Block[] {
  const tests = begunTests(plan, observationsOf(plan.terms, trials));
  const approved = tests.find(({ candidate }) => candidate === verdict.approved);
  const step = approved
    ? afterSwitch({ ...plan, terms: termsOf(plan.terms, approved) }, approved)
    : verdict.reasons.findLast((reason) => reason.includes('`'));
  return [...(step ? [{ paragraph: step }] : []), ...tests.flatMap((test) => leadOf(plan, test))];
}

/** The gain, how sure it is, and the next command. */
function afterSwitch(plan: StudyPlan, test: Test): string {
  const gain = weeklyGain(plan, test);
  return [
    gain && `That is ${gain}.`,
    `A setting that is not good enough gets this far in at most 1 study in ${test.threshold}.`,
    plan.rehearsal
      ? '`calibrate start` asks the real model.'
      : `To switch, run \`calibrate apply ${plan.experiment}\`.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function leadOf(plan: StudyPlan, { candidate, tally }: Test): Block[] {
  const { baseline, terms } = plan;
  const { baseline: base, candidate: tested, pass_difference: difference } = figuresOf(tally, terms);
  const both = (show: (arm: ArmFigures) => string) => [
    { value: show(base), of: `with ${baseline.name}` },
    { value: show(tested), of: `with ${candidate}` },
  ];
  const tiles = [
    {
      label: 'Pass rate',
      values: both(({ pass_rate }) => percent(pass_rate)),
      note: `Of ${plural(tally.pairs, 'trial')} each, ${baseline.name} passed ${base.passed} and ${candidate} ${tested.passed}.`,
    },
    {
      label: 'Difference in pass rate',
      values: [
        {
          value: `${points(difference.estimate)} points`.replace(/^(.1 point)s/, '$1'),
          of: `for ${candidate}`,
        },
      ],
      note: `The 90% interval is ${points(difference.low)} to ${points(difference.high)}. Up to ${Math.round(terms.pass_margin * 100)} points lower counts as good enough.`,
    },
    {
      label: 'Cost for each task solved',
      values: both(({ passed, cost_per_solved: cost }) =>
        cost !== null
          ? formatCost(cost, terms, [base.cost_per_solved, tested.cost_per_solved])
          : passed > 0
            ? 'unknown'
            : 'none solved',
      ),
      note: `Failed trials are included.${terms.cost_measure === 'dollars' ? ` It is ${costsAre(plan)}.` : ''}`,
    },
  ];
  const cuts = `A ${cutCause(terms)} cut short ${plural(base.cut, 'trial')} of ${baseline.name} and ${tested.cut} of ${candidate}. A trial that is cut short counts as failed.`;
  return [{ tiles }, ...(base.cut + tested.cut > 0 ? [{ callout: cuts, tone: 'warning' as const }] : [])];
}

export function report({ plan, trials }: Results<StudyTerms>): Block[] {
  const { terms } = plan;
  const observations = observationsOf(terms, trials);
  const tests = begunTests(plan, observations);
  if (tests.length === 0) return [{ paragraph: 'No pair was completed.' }];
  return [
    ...(terms.extends
      ? [
          {
            paragraph: `This run extends ${terms.extends.run_id}. The figures count the earlier trials too; their diffs are in the earlier report.`,
          },
        ]
      : []),
    ...tests.flatMap((test) =>
      testSections({ ...plan, terms: termsOf(terms, test) }, test, pairsOf(plan, observations, test)),
    ),
    { heading: 'How the work was graded' },
    { list: describeGrading(plan.tasks) },
    { heading: 'What this does not cover' },
    { list: uncovered(plan) },
  ];
}

function testSections(plan: StudyPlan, test: Test, pairs: CountedPair[]): Block[] {
  const { terms } = plan;
  const evidence = evidenceOf(test.tally);
  const claims = claimsOf(terms);
  const earlier = terms.tests.find(({ candidate }) => candidate === test.candidate)?.earlier_runs ?? [];
  const retry =
    earlier.length > 0
      ? ` The threshold is raised because this question was studied before (${earlier.join(', ')}).`
      : '';
  const byTask = plan.tasks
    .map(({ name, subject = name }) => ({ subject, pairs: pairs.filter(({ task }) => task === name) }))
    .filter((group) => group.pairs.length > 0);
  return [
    { heading: `${test.candidate} against ${plan.baseline.name}: ${test.ending ?? 'unfinished'}` },
    { heading: 'What was saved', level: 3 },
    { paragraph: savingSentence(test, pairs, terms) },
    { heading: 'Evidence', level: 3 },
    {
      paragraph: `Each claim needs evidence of ${test.threshold}. A false claim gets that far in at most 1 study in ${test.threshold}, however early the study stops.${retry}`,
    },
    {
      table: {
        header: [`Claim: ${test.candidate}…`, 'Evidence', 'Shown'],
        rows: conditionsOf(terms).map((condition) => [
          claims[condition],
          formatEvidence(evidence[condition]),
          evidence[condition] >= test.threshold && pairs.length >= terms.opening_pairs ? 'yes' : 'no',
        ]),
      },
    },
    evidenceChart(pairs, test, terms),
    { heading: 'Paired differences', level: 3 },
    { list: pairedFacts(plan, test, pairs) },
    differenceChart(pairs, 'cost', terms),
    differenceChart(pairs, 'turns', terms),
    { heading: 'By task', level: 3 },
    {
      paragraph: `Each cell gives ${plan.baseline.name}, then ${test.candidate}. A few pairs say little about one task.`,
    },
    {
      table: {
        header: ['Task', 'Pairs', 'Passed', 'Mean calls', 'Saved'],
        rows: [
          ...byTask.map((group) => [group.subject, ...summarise(group.pairs)]),
          [{ strong: 'All' }, ...summarise(pairs)],
        ],
      },
    },
  ];
}

function savingSentence({ candidate, tally }: Test, pairs: CountedPair[], terms: StudyTerms) {
  const saving = savingOf(pairs, terms);
  const totals = `In total ${candidate} used ${formatCost(tally.candidate_cost, terms)} against ${formatCost(tally.baseline_cost, terms)}${terms.cost_measure === 'dollars' ? ", by the client's estimate" : ''}.`;
  if (!saving) return totals;
  const interval =
    saving.low === null || saving.high === null
      ? 'too few pairs for an interval'
      : `90% interval ${percent(saving.low)} to ${percent(saving.high)}`;
  return [
    'The typical saving on a task was ',
    { strong: percent(saving.typical) },
    ` (${interval}). ${totals}`,
  ];
}

function pairedFacts(
  { baseline, terms }: StudyPlan,
  { candidate, tally }: Test,
  pairs: CountedPair[],
): string[] {
  const clipped = (key: 'turns' | 'cost') =>
    pairs.filter((pair) => measured(pair, key) && Math.abs(scoresOf(pair, terms)[key]) === 1).length;
  const missing = pairs.filter((pair) => !measured(pair, 'turns') || !measured(pair, 'cost')).length;
  return [
    `Pairs that only ${baseline.name} passed: ${tally.losses} of ${tally.pairs}. That only ${candidate} passed: ${tally.wins}.`,
    `Extra model calls by ${candidate}, in all: ${tally.extra_turns}.`,
    `Pairs whose score was clipped: ${terms.turn_margin === undefined ? '' : `${clipped('turns')} for turns, `}${clipped('cost')} for cost.`,
    `Trials that a ${cutCause(terms)} cut short: ${tally.baseline_cuts} of ${baseline.name}, ${tally.candidate_cuts} of ${candidate}.`,
    `Trials of ${candidate} restarted after their first reply: ${tally.restarted}.`,
    ...(missing > 0
      ? [
          `Usage went unreported in ${plural(missing, 'pair')}. That counts against ${candidate}, and is left out of totals and the interval.`,
        ]
      : []),
  ];
}

function summarise(pairs: CountedPair[]): string[] {
  const sums = (key: 'turns' | 'cost') => {
    const values = pairs.map((pair) => measured(pair, key)).filter((value) => value !== undefined);
    const sum = (side: 0 | 1) => values.reduce((total, value) => total + value[side], 0);
    return { count: values.length, baseline: sum(0), candidate: sum(1) };
  };
  const passes = (arm: 'baseline' | 'candidate') => pairs.filter((pair) => pair[arm].passed).length;
  const [turns, cost] = [sums('turns'), sums('cost')];
  const mean = (total: number) => (total / turns.count).toFixed(1);
  return [
    String(pairs.length),
    `${passes('baseline')}\u00A0→\u00A0${passes('candidate')}`,
    turns.count > 0 ? `${mean(turns.baseline)}\u00A0→\u00A0${mean(turns.candidate)}` : 'unknown',
    cost.baseline > 0 ? percent(1 - cost.candidate / cost.baseline) : 'unknown',
  ];
}
