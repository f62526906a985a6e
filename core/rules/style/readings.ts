import { COUNTERS, type Counter } from './counters.ts';
import type { Evidence } from './evidence.ts';
import { detectable, holm, interval, pValue, type Interval, type Moments } from './statistics.ts';
import { bandOf, type Terms } from './terms.ts';

const POWER = 0.8;

/** What one counter shows. The keys are those that `--json` prints. */
interface Finding {
  reading: 'changed' | 'equivalent' | 'inconclusive';
  /** The pairs of replies that have this counter. */
  pairs: number;
  baseline: number | null;
  difference: number | null;
  band: number;
  interval_90: Interval | null;
  p_holm: number | null;
  /** A true difference as large as the band would be found significant less than 80% of the time. */
  underpowered: boolean;
}

export interface CounterFinding extends Finding {
  counter: Counter;
  primary: boolean;
  visible: boolean;
}

export interface DriftFinding extends Omit<Finding, 'reading'> {
  counter: Counter;
  reading: 'fades' | 'grows' | 'steady' | 'inconclusive';
  /** The difference at turn 1. `difference` is how far it has moved by the last turn. */
  opening: number | null;
}

export interface Findings {
  counters: CounterFinding[];
  drift: DriftFinding[];
}

/** Without `valid` evidence the figures are given, and nothing is read from them. */
export function readEvidence(terms: Terms, evidence: Evidence, valid: boolean): Findings {
  const unlessInvalid = <Read>(finding: Read) =>
    valid ? finding : { ...finding, reading: 'inconclusive' as const, p_holm: null };
  const counters = readCounters(terms, evidence).map(unlessInvalid);
  return { counters, drift: readDrift(terms, evidence, counters).map(unlessInvalid) };
}

/** Primary counters first. They and the exploratory ones are corrected as separate families. */
function readCounters(terms: Terms, { counters }: Evidence): CounterFinding[] {
  const exploratory = COUNTERS.filter((counter) => !terms.primary.includes(counter));
  const units = { registered: terms.prompts.length, fewest: terms.fewest_prompts };
  return [terms.primary, exploratory]
    .flatMap((family) => readFamily(terms, family, counters, units))
    .map((finding) => ({
      ...finding,
      primary: terms.primary.includes(finding.counter),
      visible: finding.counter in terms.visible,
    }));
}

/**
 * Counters that the prompts showed to have changed are corrected as a family of their own, as only they are known
 * to have an effect to lose. The prompts are other data than the sequences, so the choice biases no test.
 */
function readDrift(terms: Terms, { drift, counters }: Evidence, onPrompts: CounterFinding[]): DriftFinding[] {
  if (terms.sequences.length === 0) return [];
  const changed = onPrompts.flatMap(({ counter, primary, reading }) =>
    primary && reading === 'changed' ? [counter] : [],
  );
  const others = terms.primary.filter((counter) => !changed.includes(counter));
  const units = { registered: terms.sequences.length, fewest: terms.fewest_sequences };
  const findings = [changed, others].flatMap((family) => readFamily(terms, family, drift, units));
  return findings.map(({ reading, ...finding }) => {
    const { opening, difference } = drift[finding.counter];
    // An effect that overshoots zero has faded too; one that was never there cannot.
    const effect = changed.includes(finding.counter)
      ? counters[finding.counter].difference.mean
      : opening.mean;
    const wasThere = changed.includes(finding.counter) || Math.abs(effect) > finding.band;
    const fades = wasThere && effect * difference.mean < 0;
    const readings = {
      changed: fades ? 'fades' : 'grows',
      equivalent: 'steady',
      inconclusive: 'inconclusive',
    } as const;
    return { ...finding, reading: readings[reading], opening: opening.n > 0 ? opening.mean : null };
  });
}

function readFamily(
  terms: Terms,
  family: Counter[],
  sums: Evidence['counters'],
  units: { registered: number; fewest: number },
): (Finding & { counter: Counter })[] {
  const testable = ({ n }: Moments) => n >= units.fewest && 2 * n > units.registered;
  // A counter that cannot be tested still takes its share of alpha.
  const adjusted = holm(family.map((c) => (testable(sums[c].difference) ? pValue(sums[c].difference) : 1)));
  return family.map((counter, index) => {
    const { baseline, difference } = sums[counter];
    const band = bandOf(terms, counter, baseline.mean);
    const pairs = difference.n;
    const described = {
      counter,
      pairs,
      baseline: pairs > 0 ? baseline.mean : null,
      difference: pairs > 0 ? difference.mean : null,
      band,
      interval_90: pairs > 1 ? interval(difference, 1 - 2 * terms.alpha) : null,
    };
    if (!testable(difference))
      return { ...described, reading: 'inconclusive', p_holm: null, underpowered: true };

    const p_holm = adjusted[index] ?? 1;
    const changed = p_holm <= terms.alpha && Math.abs(difference.mean) > band;
    // The replies that are missing may be the very ones that differed.
    const nearlyAll = units.registered - pairs <= terms.most_missing_share * units.registered;
    const equivalent = nearlyAll && described.interval_90?.every((end) => Math.abs(end) < band);
    return {
      ...described,
      reading: changed ? 'changed' : equivalent ? 'equivalent' : 'inconclusive',
      p_holm,
      underpowered: detectable(difference, terms.alpha / family.length, POWER) > band,
    };
  });
}
