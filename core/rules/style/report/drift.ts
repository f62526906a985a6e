import { chart } from '../../../report/chart.ts';
import type { Block } from '../../../report/document.ts';
import { plural } from '../../../text.ts';
import { scaledTurnsOf } from '../evidence.ts';
import { figure, signed, span } from '../figures.ts';
import type { DriftFinding } from '../readings.ts';
import type { FinishedPair } from '../schedule.ts';
import type { StylePlan } from '../terms.ts';

export function driftSection(plan: StylePlan, findings: DriftFinding[], pairs: FinishedPair[]): Block[] {
  if (findings.length === 0) return [];
  const sequences = pairs.filter(({ kind }) => kind === 'sequence');
  return [
    { heading: 'Drift' },
    {
      paragraph: `Whether a difference lasts through a conversation. Each of ${plural(plan.terms.sequences.length, 'sequence')} counts once, by a line through its differences, each scaled to a reply of that sequence's mean size. This is exploratory.`,
    },
    {
      table: {
        header: [
          'Counter',
          'Reading',
          'At turn 1',
          'Change by last turn',
          '90% interval',
          'Band',
          'Sequences',
        ],
        rows: findings.map((finding) => [
          { code: finding.counter },
          `${finding.reading}${finding.underpowered ? ', underpowered' : ''}`,
          signed(finding.opening),
          signed(finding.difference),
          span(finding.interval_90),
          `±${figure(finding.band)}`,
          String(finding.pairs),
        ]),
      },
    },
    ...findings.filter(({ pairs }) => pairs > 0).map((finding) => driftChart(plan, finding, sequences)),
  ];
}

function driftChart({ terms }: StylePlan, { counter, band }: DriftFinding, sequences: FinishedPair[]): Block {
  const points = sequences.flatMap((pair) =>
    scaledTurnsOf(terms, pair, counter).map((turn) => ({ ...turn, sequence: pair.index })),
  );
  const turns = [...new Set(points.map(({ turn }) => turn))];
  const byTurn = { x: 'turn', y: 'difference' };
  return {
    caption: `The scaled difference in ${counter} by turn: each sequence, and their mean in bold. The band is shaded.`,
    figure: chart({
      label: `The difference in ${counter} at each turn`,
      draw: (plot) => ({
        height: 190,
        marginTop: 28,
        marginBottom: 36,
        x: { ticks: turns, tickFormat: 'd', label: 'turn', labelArrow: false, inset: 8 },
        y: { label: counter, labelArrow: false, ticks: 4, nice: true },
        marks: [
          plot.rectY([0], { y1: -band, y2: band, fill: 'var(--muted)', fillOpacity: 0.16 }),
          plot.ruleY([0], { stroke: 'var(--muted)' }),
          plot.line(points, {
            ...byTurn,
            z: 'sequence',
            stroke: 'var(--series-1)',
            strokeOpacity: 0.3,
            strokeWidth: 1,
          }),
          plot.line(
            points,
            plot.groupX(
              { y: 'mean' },
              { ...byTurn, stroke: 'var(--series-1)', strokeWidth: 3, marker: 'dot' },
            ),
          ),
        ],
      }),
    }),
  };
}
