import { plural } from '../../text.ts';

const EXTRA_TURNS_ALLOWED = 1;
export const RECORDED_VALUES = [
  'passed',
  'turns',
  'total_tokens',
  'cost_estimate_usd',
  'wall_clock_minutes',
] as const;

export interface ArmValues {
  arm: string;
  passed: boolean;
  reason?: string | null;
  turns: number | null;
  total_tokens: number | null;
  cost_estimate_usd: number | null;
  wall_clock_minutes: number | null;
}

/** What stands against the candidate. A `gap` is missing evidence; a `finding` is evidence. */
export function objections(
  baseline: ArmValues,
  candidate: ArmValues,
): { findings: string[]; gaps: string[] } {
  const arms = [baseline, candidate];
  const findings = arms
    .filter(({ passed }) => !passed)
    .map(({ arm, reason }) => `${arm} did not pass${reason ? `: ${reason}` : '.'}`);
  const gaps = arms
    .filter(({ passed }) => passed)
    .flatMap((values) =>
      RECORDED_VALUES.filter((key) => values[key] === null).map((key) => `${values.arm} has no ${key}.`),
    );

  const extraTurns =
    candidate.turns === null || baseline.turns === null ? 0 : candidate.turns - baseline.turns;
  if (extraTurns > EXTRA_TURNS_ALLOWED) {
    findings.push(
      `${candidate.arm} took ${plural(extraTurns, 'turn')} more than ${baseline.arm}; the rule allows one.`,
    );
  }
  return { findings, gaps };
}

/** What the candidate saved, under the keys of `observed_deltas`. */
export function deltas(baseline: Omit<ArmValues, 'arm'>, candidate: Omit<ArmValues, 'arm'>) {
  const less = (a: number | null, b: number | null, digits: number) =>
    a === null || b === null ? null : Number((a - b).toFixed(digits));
  return {
    tokens_saved_high_minus_medium: less(baseline.total_tokens, candidate.total_tokens, 0),
    client_estimated_usd_saved_high_minus_medium: less(
      baseline.cost_estimate_usd,
      candidate.cost_estimate_usd,
      6,
    ),
    wall_clock_minutes_saved_high_minus_medium: less(
      baseline.wall_clock_minutes,
      candidate.wall_clock_minutes,
      3,
    ),
    medium_turn_delta: less(candidate.turns, baseline.turns, 0),
  };
}
