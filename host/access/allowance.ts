import { Allowance, UNKNOWN_ALLOWANCE, withReport } from '../../core/access/allowance.ts';
import type { RateLimit } from '../../core/claude/events.ts';
import type { Cause } from '../../core/errors.ts';
import { readJsonIfPresent, writeJson } from '../files.ts';
import { dataPath } from '../paths.ts';

const path = () => dataPath('allowance.json');

export function readAllowance(): Allowance {
  return readJsonIfPresent(path(), Allowance) ?? UNKNOWN_ALLOWANCE;
}

export function recordRateLimit(report: RateLimit): void {
  writeJson(path(), withReport(readAllowance(), report));
}

/** The user says that credits are off. Only another call can show whether they are. */
export function forgetCreditsSeen(): void {
  const allowance = readAllowance();
  if (allowance.credits_seen_enabled) writeJson(path(), { ...allowance, credits_seen_enabled: false });
}

export function creditsCauses(knowingly: boolean): Cause[] {
  if (knowingly || !readAllowance().credits_seen_enabled) return [];
  return [
    {
      problem:
        'The client reported that usage credits are on, though the attestation says that they are off.',
      remedy:
        'Turn them off under Settings > Usage and run again with --credits-off, or go on knowingly with --credits-enabled.',
    },
  ];
}
