import { chart } from '../../../report/chart.ts';
import type { Block } from '../../../report/document.ts';
import { plural } from '../../../text.ts';
import { scaledTurnsOf } from '../evidence.ts';
import { figure, inWords, signed, span } from '../figures.ts';
import type { CounterFinding, DriftFinding } from '../readings.ts';
import type { FinishedPair } from '../schedule.ts';
import type { StylePlan } from '../terms.ts';

const COLOURS = { changed: 'var(--series-2)', equivalent: 'var(--good)', inconclusive: 'var(--muted)' };

export function countersSection(plan: StylePlan, findings: CounterFinding[]): Block[] {
  const primary = findings.filter((finding) => finding.primary);
  const exploratory = findings.filter((finding) => !finding.primary);
  const unseen = findings.filter(({ baseline, difference }) => baseline === 0 && difference === 0);
  const notes = [
    'Underpowered means that a true difference the size of the band would be found less than 80% of the time.',
    ...(unseen.length > 0
      ? [`Never seen in either arm: ${inWords(unseen.map(({ counter }) => counter))}.`]
      : []),
    'Hedges, preamble and offers are found by English phrases.',
  ];
  return [
    { heading: 'Primary counters' },
    {
      paragraph: `Means per reply. A difference is ${plan.candidates[0].name} minus ${plan.baseline.name}, prompt by prompt. Only these counters support the decision.`,
    },
    ...intervalChart(primary),
    findingsTable(plan, primary),
    { heading: 'Exploratory counters' },
    { paragraph: 'These suggest what to test next, and support no decision.' },
    ...intervalChart(exploratory),
    findingsTable(plan, exploratory),
    { paragraph: notes.join(' ') },
  ];
}

export function guardSection({ terms }: StylePlan, findings: CounterFinding[]): Block[] {
  const heldOut = findings.filter(({ visible }) => !visible);
  const moved = heldOut.filter(({ reading }) => reading === 'changed').map(({ counter }) => counter);
  const names = heldOut.map(({ counter }) => counter);
  return [
    { heading: 'Visible and held-out counters' },
    {
      paragraph:
        'A counter is visible if a CLAUDE.md under test names it, so the model could aim at it. A change in a held-out counter is the better sign of a change in style.',
    },
    {
      list: [
        ...Object.entries(terms.visible).map(([counter, line]) => [
          { code: counter },
          ` is visible: “${line}”`,
        ]),
        names.length > 0
          ? `Held out: ${inWords(names)}. Of these, ${inWords(moved) || 'none'} moved.`
          : 'No counter is held out.',
      ],
    },
  ];
}

function findingsTable(plan: StylePlan, findings: CounterFinding[]): Block {
  const arms = [plan.baseline.name, plan.candidates[0].name];
  return {
    table: {
      header: ['Counter', 'Reading', ...arms, 'Difference', '90% interval', 'Band', 'Holm p', 'Prompts'],
      rows: findings.map(({ counter, reading, underpowered, baseline, difference, ...rest }) => [
        { code: counter },
        [reading === 'changed' ? { strong: reading } : reading, underpowered ? ', underpowered' : ''],
        figure(baseline),
        figure(baseline === null ? null : baseline + (difference ?? 0)),
        signed(difference),
        span(rest.interval_90),
        `±${figure(rest.band)}`,
        rest.p_holm === null ? '–' : rest.p_holm < 0.001 ? '<0.001' : rest.p_holm.toFixed(3),
        String(rest.pairs),
      ]),
    },
  };
}

/** Counters have different units, so each is drawn in widths of its own band. */
function intervalChart(findings: CounterFinding[]): Block[] {
  const rows = findings.flatMap(({ counter, reading, difference, interval_90: ends, band }) =>
    ends && band > 0
      ? [
          {
            counter,
            colour: COLOURS[reading],
            at: (difference ?? 0) / band,
            low: ends[0] / band,
            high: ends[1] / band,
          },
        ]
      : [],
  );
  if (rows.length === 0) return [];
  const reach = 1.08 * Math.max(2, ...rows.flatMap(({ low, high }) => [-low, high]));
  const figure = chart({
    label: 'The difference in each counter, with its interval, against the band',
    key: Object.entries(COLOURS).map(([name, colour]) => ({ name, colour })),
    draw: (plot) => ({
      height: 50 + 28 * rows.length,
      marginLeft: 116,
      marginBottom: 40,
      x: { domain: [-reach, reach], label: 'difference, in bands', labelAnchor: 'center', labelArrow: false },
      y: { type: 'band', domain: rows.map(({ counter }) => counter), label: null, tickSize: 0 },
      color: { type: 'identity' },
      marks: [
        plot.rectX([0], { x1: -1, x2: 1, fill: 'var(--muted)', fillOpacity: 0.16 }),
        plot.ruleX([0], { stroke: 'var(--muted)' }),
        plot.ruleY(rows, { y: 'counter', x1: 'low', x2: 'high', stroke: 'colour', strokeWidth: 3 }),
        plot.dot(rows, { y: 'counter', x: 'at', fill: 'colour', r: 4.5 }),
      ],
    }),
  });
  return [{ figure, caption: 'Each mean difference with its 90% interval. The band is shaded.' }];
}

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
