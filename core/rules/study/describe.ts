import type { Block } from '../../report/document.ts';
import { plural } from '../../text.ts';
import { describeSuite } from '../suite.ts';
import { conditionsOf } from './evidence.ts';
import { baselineGoesFirst, taskOfPair } from './procedure.ts';
import type { StudyPlan } from './terms.ts';
import { atMostDearer, claimsOf, percent } from './wording.ts';

export function describe(plan: StudyPlan): Block[] {
  const { terms, baseline } = plan;
  const claims = claimsOf(terms);
  const { min_baseline_pass_rate: floor, worthwhile_saving: worthwhile } = terms;
  const pairs = Array.from({ length: terms.max_pairs }, (_, index) => index + 1);
  return [
    {
      paragraph: `A pair is one trial of ${baseline.name} and one of a candidate on the same task. After each pair, in registered order, the study updates its evidence (an e-value, with stakes ${terms.stakes.join(' and ')}) for these claims about the candidate. Cost is measured in ${terms.cost_measure}.`,
    },
    { list: conditionsOf(terms).map((condition) => `It ${claims[condition]}.`) },
    { paragraph: 'The first of these to apply ends the test of a candidate.' },
    {
      list: [
        `Switch: there are at least ${terms.opening_pairs} pairs, every e-value reaches the threshold, the totals agree${worthwhile === undefined ? '' : ` and save at least ${percent(worthwhile)}`}, and at most ${percent(terms.max_restarted_share)} of the candidate's trials were restarted after their first reply.${terms.never_dearer ? ' A task solved must cost no more.' : ''}${floor === 0 ? '' : ` ${baseline.name} must have passed at least ${percent(floor)} of its trials, and the claims on passes must hold even if each of them that a limit cut had passed.`}`,
        `Futile: any e-value is ${terms.futility} or less.${worthwhile === undefined ? '' : ` For cost that is the e-value of a saving of ${percent(worthwhile)}, and the totals must fall short of it too.`}`,
        ...(floor === 0
          ? []
          : [
              `Withheld: with the cut trials of ${baseline.name} counted as passed, the e-value on passes is ${terms.futility} or less; or after ${terms.opening_pairs} pairs it has passed under ${percent(floor / 2)}.`,
            ]),
        `Inconclusive: there are ${plural(terms.max_pairs, 'pair')}.`,
      ],
    },
    ...terms.tests.flatMap(({ candidate, cost_terms: own }) =>
      own
        ? {
            paragraph: `${candidate} only does without parts of the set-up, and its smaller request has been measured. So its claim on cost is that it ${claimsOf({ ...terms, ...own }).cost}. In total it must cost ${atMostDearer(own.worthwhile_saving)} than ${baseline.name}, and futility on cost goes by that bound.`,
          }
        : [],
    ),
    ...(terms.stand_ins
      ? [
          {
            paragraph: `A trial that fails after calling the stand-in for ${terms.stand_ins.join(' or ')} counts as cut, since the real server might have helped it.`,
          },
        ]
      : []),
    {
      paragraph:
        "Candidates are tested in this order, each only if the one before it switched, and reuse the baseline's trials. The last to switch is approved.",
    },
    {
      table: {
        header: ['Candidate', 'Threshold', 'Earlier studies of the question'],
        rows: terms.tests.map((test) => [
          test.candidate,
          String(test.threshold),
          test.earlier_runs.join(', ') || 'none',
        ]),
      },
    },
    ...(terms.extends
      ? [
          {
            paragraph: `This run extends ${terms.extends.run_id}, and counts its ${plural(terms.extends.observations.length, 'trial')}.`,
          },
        ]
      : []),
    { paragraph: ['The schedule, drawn from the seed ', { code: terms.seed }, ':'] },
    {
      table: {
        header: ['Pair', 'Task', 'First'],
        rows: pairs.map((pair) => [
          String(pair),
          taskOfPair(plan, pair),
          baselineGoesFirst(plan, pair) ? 'baseline' : 'candidate',
        ]),
      },
    },
  ];
}

/** What a switch does not promise. */
export function uncovered({ tasks, limits, terms, baseline, client_version }: StudyPlan): string[] {
  return [
    `Work unlike this suite: ${describeSuite(tasks)}, each from one prompt and within ${plural(limits.max_turns, 'model call')}. Conversations, design and review were not tested.`,
    'Whatever tests do not check, such as how well the code reads.',
    `A small loss of quality: a pass rate up to ${Math.round(terms.pass_margin * 100)} points lower counts as good enough.`,
    'Costly runs that are too rare to have come up in these pairs.',
    `Models and clients other than ${baseline.model} on ${client_version}.`,
    baseline.setup
      ? 'What could not be carried into a trial, and the worth of any part of your set-up that these tasks never call for.'
      : 'Your MCP servers, plugins and skills, and any CLAUDE.md or hook that the arms did not name. `setup: mine` brings them in.',
  ];
}
