import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseAttestation, type Attestation, type Freshness } from '../../core/access/attestation.ts';
import { localDate } from '../../core/access/date.ts';
import { ExplainedError } from '../../core/errors.ts';
import { readUserText } from '../files.ts';
import { configPath } from '../paths.ts';
import { readUserSettings } from '../settings.ts';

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
    remedy: 'Look at Settings > Usage on claude.ai, then run `calibrate attest`.',
  });
}
