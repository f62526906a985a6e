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
  const { header, rows } = tableOf(rungs);
  // Without valid evidence the figures are shown, and nothing is read from them.
  const findings = verdict.valid ? verdictOf(plan, tally).reasons : [];
  const best = verdict.details['best'];
  const isStep = (finding: string) => finding.startsWith('`calibrate');
  return [
    ...findings.filter(isStep).map((paragraph) => ({ paragraph })),
    {
      table: {
        header,
        rows: rows.map(([name = '', ...cells]) => [
          name === best ? [{ strong: name }, ', the best to study'] : name,
          ...cells,
        ]),
      },
    },
    ladderChart(rungs, best),
    { list: findings.filter((finding) => !isStep(finding)) },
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

const COLOURS = { baseline: 'var(--series-2)', best: 'var(--good)', other: 'var(--series-1)' };

/** Settings may lie close together and have long names, so the chart numbers them and its key names them. */
function ladderChart(rungs: Rung[], best: unknown): Block {
  const points = rungs.flatMap(({ name, pass_rate: pass, cost_usd: cost }, index) => {
    const kind = index === 0 ? 'baseline' : name === best ? 'best' : 'other';
    if (!cost) return [];
    return {
      name: { baseline: `${name}, the baseline`, best: `${name}, the best to study`, other: name }[kind],
      glyph: String(index + 1),
      colour: COLOURS[kind],
      x: cost.estimate,
      x1: cost.low,
      x2: cost.high,
      y: pass.estimate,
      y1: pass.low,
      y2: pass.high,
    };
  });
  const bar = { stroke: 'colour', strokeOpacity: 0.4 };
  const widest = Math.max(...points.map(({ x2 }) => x2));
  /** The numbers of points that would overprint stand in one column. */
  const labelsAt = (width: number) => {
    const labels: { x: number; y: number; text: string }[] = [];
    for (const { x, y, glyph } of points) {
      const near = labels.find(
        (label) => Math.abs(label.y - y) < 0.15 && (Math.abs(label.x - x) / widest) * width < 16,
      );
      if (near) near.text += `\n${glyph}`;
      else labels.push({ x, y, text: glyph });
    }
    return labels;
  };
  return {
    caption: 'Pass rate against the cost of a trial, with 90% intervals. Higher and further left is better.',
    figure: chart({
      label: 'Pass rate against cost',
      key: points,
      draw: (plot, width) => ({
        height: 320,
        marginTop: 32,
        marginLeft: 46,
        marginBottom: 36,
        insetTop: 8,
        insetRight: 20,
        color: { type: 'identity' },
        x: { label: 'Cost of a trial ($)', zero: true, nice: true, ticks: width / 90 },
        y: { label: 'Pass rate', domain: [0, 1], tickFormat: '.0%', grid: true, ticks: 5 },
        marks: [
          plot.ruleY(points, { y: 'y', x1: 'x1', x2: 'x2', ...bar }),
          plot.ruleX(points, { x: 'x', y1: 'y1', y2: 'y2', ...bar }),
          plot.dot(points, { x: 'x', y: 'y', fill: 'colour', r: 5 }),
          ...labelsAt(width).map((label) =>
            plot.text([label], {
              x: 'x',
              y: 'y',
              text: 'text',
              fill: 'var(--ink)',
              stroke: 'var(--page)',
              ...(label.y > 0.5 ? { lineAnchor: 'top', dy: 9 } : { lineAnchor: 'bottom', dy: -9 }),
            }),
          ),
        ],
      }),
    }),
  };
}
