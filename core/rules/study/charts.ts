import { chart } from '../../report/chart.ts';
import type { Block } from '../../report/document.ts';
import { addPair, conditionsOf, emptyTally, evidenceOf, measured, type Condition } from './evidence.ts';
import type { CountedPair } from './pairs.ts';
import type { Test } from './sequence.ts';
import type { StudyTerms } from './terms.ts';
import { CONDITION_NAMES } from './wording.ts';

const COLOURS: Record<Condition, string> = {
  pass: 'var(--series-1)',
  solved: 'var(--series-2)',
  turns: 'var(--muted)',
  cost: 'var(--series-3)',
};

const wholeNumber = (value: number) => (Number.isInteger(value) ? String(value) : '');

export function evidenceChart(pairs: CountedPair[], { threshold }: Test, terms: StudyTerms): Block {
  let tally = emptyTally(terms);
  const tallies = [tally, ...pairs.map((pair) => (tally = addPair(tally, pair, terms)))];
  const [floor, ceiling] = [terms.futility / 5, threshold * 10];
  const points = tallies.flatMap((soFar) =>
    conditionsOf(terms).map((condition) => ({
      pair: soFar.pairs,
      evidence: evidenceOf(soFar)[condition],
      colour: COLOURS[condition],
    })),
  );
  const lines = [
    { at: threshold, text: 'switch', colour: 'var(--good)', dy: -9 },
    { at: terms.futility, text: 'futile', colour: 'var(--bad)', dy: 10 },
  ];
  return {
    caption: `Evidence for each claim, on a log scale. A switch needs every claim above the upper line, from pair ${terms.opening_pairs} on; a study that falls to the lower is unpromising.`,
    figure: chart({
      label: 'Evidence against pairs',
      key: conditionsOf(terms).map((condition) => ({
        name: CONDITION_NAMES[condition],
        colour: COLOURS[condition],
      })),
      draw: (plot, width) => ({
        height: 300,
        marginTop: 28,
        marginBottom: 36,
        color: { type: 'identity' },
        x: { label: 'Pairs', ticks: width / 70, tickFormat: wholeNumber },
        y: {
          label: 'Evidence',
          type: 'log',
          domain: [floor, ceiling],
          ticks: [terms.futility, 1, threshold, ceiling],
          tickFormat: String,
          grid: true,
        },
        marks: [
          plot.ruleY(lines, { y: 'at', stroke: 'colour', strokeDasharray: '5 4' }),
          plot.line(points, {
            x: 'pair',
            y: 'evidence',
            z: 'colour',
            stroke: 'colour',
            strokeWidth: 2,
            clip: true,
          }),
          ...lines.map(({ at, text, colour, dy }) =>
            plot.text([text], {
              y: () => at,
              frameAnchor: 'left',
              dx: 6,
              dy,
              fill: colour,
              stroke: 'var(--page)',
            }),
          ),
        ],
      }),
    }),
  };
}

const KINDS = {
  both: { name: 'both passed', glyph: '○', colour: 'var(--series-1)', symbol: 'circle' },
  loss: { name: 'only the baseline', glyph: '×', colour: 'var(--bad)', symbol: 'times' },
  win: { name: 'only the candidate', glyph: '+', colour: 'var(--good)', symbol: 'plus' },
  neither: { name: 'neither', glyph: '□', colour: 'var(--muted)', symbol: 'square' },
};

function kindOf({ baseline, candidate }: CountedPair) {
  if (baseline.passed) return candidate.passed ? KINDS.both : KINDS.loss;
  return candidate.passed ? KINDS.win : KINDS.neither;
}

const DIFFERENCES = {
  cost: {
    label: 'Change in cost (%)',
    of: (baseline: number, candidate: number) => 100 * (candidate / baseline - 1),
    line: (terms: StudyTerms) => -100 * terms.min_saving,
  },
  turns: {
    label: 'Extra model calls',
    of: (baseline: number, candidate: number) => candidate - baseline,
    line: (terms: StudyTerms) => terms.turn_margin ?? 0,
  },
};

export function differenceChart(pairs: CountedPair[], key: 'cost' | 'turns', terms: StudyTerms): Block {
  const { label, of, line } = DIFFERENCES[key];
  const points = pairs.flatMap((pair) => {
    const values = measured(pair, key);
    const difference = values ? of(...values) : NaN;
    return Number.isFinite(difference) ? [{ pair: pair.number, difference, ...kindOf(pair) }] : [];
  });
  return {
    caption: `${label}, candidate against baseline, in each pair.${conditionsOf(terms).includes(key) ? ' The claim is that the points typically lie under the dashed line.' : ''}`,
    figure: chart({
      label,
      key: Object.values(KINDS).filter(({ name }) => points.some((point) => point.name === name)),
      draw: (plot, width) => ({
        height: 210,
        marginTop: 28,
        marginBottom: 36,
        inset: 8,
        color: { type: 'identity' },
        symbol: { type: 'identity' },
        x: { label: 'Pair', ticks: width / 70, tickFormat: wholeNumber },
        y: { label, grid: true, zero: true, nice: true, ticks: 5, tickFormat: wholeNumber },
        marks: [
          plot.ruleY([line(terms)], { stroke: 'var(--muted)', strokeDasharray: '5 4' }),
          plot.dot(points, { x: 'pair', y: 'difference', stroke: 'colour', symbol: 'symbol', r: 3.5 }),
        ],
      }),
    }),
  };
}
