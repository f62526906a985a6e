import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Allowance, UNKNOWN_ALLOWANCE, withReport } from '../../core/claude/allowance.ts';
import { parseAttestation, type Attestation, type Freshness } from '../../core/claude/attestation.ts';
import type { RateLimit } from '../../core/claude/events.ts';
import { ExplainedError, type Cause } from '../../core/errors.ts';
import { localDate } from '../../core/input/date.ts';
import { readJsonIfPresent, readUserText, writeJson } from '../system/files.ts';
import { configPath, dataPath } from '../system/paths.ts';
import { readUserSettings } from '../system/settings.ts';

export const ATTESTATION_FILE = 'access-attestation.json';

/** The project's attestation if it has one, else the user's. The file may not exist. */
export function attestationPath(projectDir: string): string {
  const inProject = join(projectDir, ATTESTATION_FILE);
  return existsSync(inProject) ? inProject : configPath(ATTESTATION_FILE);
}

export function freshnessNow(): Freshness {
  return { today: localDate(new Date()), maxAgeDays: readUserSettings().attestation_days };
}

export function readAttestation(path: string, freshness = freshnessNow()): Attestation {
  if (existsSync(path)) return parseAttestation(readUserText(path), path, freshness);
  throw new ExplainedError({
    problem: `There is no ${ATTESTATION_FILE}, so nothing says that these calls are covered by your subscription.`,
    remedy:
      'Look at Settings > Usage on claude.ai, then run `calibrate attest`. To pay with an API key instead, see `calibrate attest --help`.',
  });
}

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
