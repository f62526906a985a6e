import { describe, expect, it } from 'vitest';
import { holm, interval, momentsOf, pValue, standardError } from '../../../../core/rules/style/statistics.ts';
import { numbered, playStyle, stylePlan } from '../../../support/style.ts';
import vectors from './samples/vectors.json' with { type: 'json' };

const near = (values: number[], digits: number) =>
  values.map((value) => expect.closeTo(value, digits - Math.ceil(Math.log10(Math.abs(value)))));

describe(`against ${vectors.made_with}`, () => {
  it.each(vectors.paired)(
    'gives the test and interval for $name',
    ({ baseline, candidate, p, interval_90 }) => {
      const differences = momentsOf(candidate.map((value, n) => value - baseline[n]!));
      expect([pValue(differences), ...interval(differences, 0.9)]).toEqual(near([p, ...interval_90], 5));
    },
  );

  it.each(vectors.paired.filter(({ baseline }) => baseline.length >= 6))(
    'reads $name as the t test and the two one-sided tests do',
    ({ baseline, candidate, floor, band, p, interval_90, tost_p }) => {
      const options = { prompts: numbered(baseline.length), primary: ['bold'], floors: { bold: floor } };
      const plan = stylePlan(options, { limits: { ...stylePlan().limits, max_pairs: 200 } });
      const { verdict } = playStyle(plan, ({ mine, index }) => ({
        bold: (mine ? candidate : baseline)[index],
      }));
      const outside = Math.abs(interval_90[0]! + interval_90[1]!) / 2 > band;
      const reading = p <= 0.05 && outside ? 'changed' : tost_p < 0.05 ? 'equivalent' : 'inconclusive';
      expect(verdict.details['counters']).toMatchObject({
        bold: { reading, band: near([band], 5)[0], interval_90: near(interval_90, 5) },
      });
    },
  );

  it.each(vectors.holm)('adjusts $p by Holm', ({ p, adjusted }) =>
    expect(holm(p)).toEqual(near(adjusted, 12)),
  );

  it("fits drift by a line through each sequence's scaled differences", () => {
    const { differences, opening, interval_90, p } = vectors.drift;
    const sequences = differences.map((_, n) => numbered(6).map((text) => `${text}.${n}`));
    const { verdict } = playStyle(
      stylePlan({ sequences, primary: ['words'] }),
      ({ kind, mine, index, turn }) => ({
        words: 200 + (kind === 'sequence' && mine ? differences[index]![turn - 1]! : 0),
      }),
    );
    expect(verdict.details['drift']).toMatchObject({
      words: { opening: near([opening], 5)[0], interval_90: near(interval_90, 5), p_holm: near([p], 5)[0] },
    });
  });
});

it('gives equal differences the spread of a sample that is one count from equal', () => {
  expect(standardError(momentsOf([3, 3, 3, 3, 3, 3]))).toBeCloseTo(
    standardError(momentsOf([3, 3, 3, 3, 3, 4])),
    12,
  );
});
