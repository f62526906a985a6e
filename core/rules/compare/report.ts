import type { Results } from '../../evidence/results.ts';
import { armsOf } from '../../experiment/plan.ts';
import { chart } from '../../report/chart.ts';
import type { Block } from '../../report/document.ts';
import { costsAre } from '../../report/money.ts';
import { dollars, plural } from '../../text.ts';
import { describeGrading, subjectOf } from '../suite.ts';
import { tallyOf, type ComparePlan, type CompareTerms } from './procedure.ts';
import { rungsOf, type Rung } from './rungs.ts';
import { tableOf, verdictOf } from './verdict.ts';

export function describe({ limits, terms }: ComparePlan): Block[] {
  return [
    {
      list: [
        'Every arm meets the same tasks, in shuffled rounds. The seed draws the order of tasks, and of arms on each.',
        `The run ends after a task that all arms have met: at ${plural(limits.max_pairs, 'trial')} each, or when one more task as dear as the dearest so far would pass ${dollars(limits.max_cost_usd)}.`,
        `The 90% intervals come from ${plural(terms.resamples, 'resample')} of the tasks.`,
        'The decision is COMPARED, and no arm is approved.',
      ],
    },
  ];
}

export function lead({ plan, trials, verdict }: Results<CompareTerms>): Block[] {
  const tally = tallyOf(plan, trials);
  if (tally.pairs === 0) return [{ paragraph: 'No task was met by every arm.' }];
  const rungs = rungsOf(plan, tally);
  return [
    { table: tableOf(rungs) },

    ladderChart(rungs),
    // Without valid evidence the figures are shown, and nothing is read from them.
    ...(verdict.valid ? [{ list: verdictOf(plan, tally).reasons }] : []),
    {
      paragraph: `Costs are ${costsAre(plan)}. Where intervals overlap, the order of two settings may be chance.`,
    },
  ];
}

export function report({ plan, trials }: Results<CompareTerms>): Block[] {
  const tally = tallyOf(plan, trials);
  if (tally.pairs === 0) return [];
  const byTask: Block[] = [
    { heading: 'Passes by task' },
    {
      table: {
        header: ['Task', 'Trials each', ...armsOf(plan).map(({ name }) => name)],
        rows: tally.tasks.map(({ name, trials, arms }) => [
          subjectOf(plan.tasks, name),
          String(trials),
          ...arms.map(({ passed }) => String(passed)),
        ]),
      },
    },
  ];
  return [
    { markdown: byTask },
    { heading: 'How the work was graded' },
    { list: describeGrading(plan.tasks) },
  ];
}

const KINDS = {
  baseline: { name: 'the baseline', colour: 'var(--series-2)' },
  unbeaten: { name: 'a candidate', colour: 'var(--series-1)' },
  beaten: { name: 'a candidate that another beats on both', colour: 'var(--muted)' },
};

function ladderChart(rungs: Rung[]): Block {
  const points = rungs.flatMap(({ name, pass_rate: pass, cost_usd: cost, beaten_by }, index) => {
    const { colour } = index === 0 ? KINDS.baseline : beaten_by.length > 0 ? KINDS.beaten : KINDS.unbeaten;
    if (!cost) return [];
    return {
      name,
      colour,
      x: cost.estimate,
      x1: cost.low,
      x2: cost.high,
      y: pass.estimate,
      y1: pass.low,
      y2: pass.high,
    };
  });
  const bar = { stroke: 'colour', strokeOpacity: 0.5 };
  return {
    caption: 'Pass rate against the cost of a trial, with 90% intervals. Higher and further left is better.',
    figure: chart({
      label: 'Pass rate against cost',
      key: Object.values(KINDS).filter(({ colour }) => points.some((point) => point.colour === colour)),
      draw: (plot, width) => ({
        height: 320,
        marginTop: 32,
        marginLeft: 46,
        marginBottom: 36,
        insetTop: 10,
        insetRight: 30,
        color: { type: 'identity' },
        x: { label: 'Cost of a trial ($)', zero: true, nice: true, ticks: width / 90 },
        y: { label: 'Pass rate', domain: [0, 1], tickFormat: '.0%', grid: true, ticks: 5 },
        marks: [
          plot.ruleY(points, { y: 'y', x1: 'x1', x2: 'x2', ...bar }),
          plot.ruleX(points, { x: 'x', y1: 'y1', y2: 'y2', ...bar }),
          plot.dot(points, { x: 'x', y: 'y', fill: 'colour', r: 5 }),
          // Neighbours in cost are named on opposite sides, so that their names do not collide.
          ...points
            .toSorted((a, b) => a.x - b.x)
            .map((point, index) =>
              plot.text([point], {
                x: 'x',
                y: 'y',
                text: 'name',
                fill: 'colour',
                stroke: 'var(--page)',
                textAnchor: 'start',
                dx: 7,
                dy: index % 2 ? 12 : -10,
              }),
            ),
        ],
      }),
    }),
  };
}
