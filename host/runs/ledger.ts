import { existsSync } from 'node:fs';
import { Plan } from '../../core/plan.ts';
import { ruleNamed } from '../../core/rules/index.ts';
import { listFolder, readJson, writeAtomic } from '../files.ts';
import { dataPath } from '../paths.ts';

// The plan of every run that has spent is also kept per user, so that a study still counts as an attempt at its
// question once its results or its project folder are gone.

const ledgerPath = (...parts: string[]) => dataPath('attempts', ...parts);

export function recordAttempt(plan: Plan): void {
  const path = ledgerPath(`${plan.run_id}.json`);
  if (plan.rehearsal || ruleNamed(plan.rule).smokeTest || existsSync(path)) return;
  writeAtomic(path, JSON.stringify(plan), 0o600);
}

export function recordedPlans(): Plan[] {
  return listFolder(ledgerPath())
    .filter((name) => /^[^.].*\.json$/.test(name))
    .map((name) => readJson(ledgerPath(name), Plan));
}
