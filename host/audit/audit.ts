import { homedir } from 'node:os';
import { assembleAudit, type Audit } from '../../core/audit/audit.ts';
import type { Period } from '../../core/audit/days.ts';
import { tally } from '../../core/audit/transcripts/tally.ts';
import { measureContext } from './context.ts';
import { takeCensus } from './hooks.ts';
import { listPlugins } from './plugins.ts';
import { readSetup } from './setup.ts';
import { scanTranscripts } from './transcripts.ts';

/** The client's default for `cleanupPeriodDays`. */
const RETENTION_DAYS = 30;

/** Transcripts are those of every project. Hooks and context are those that `project` would have. */
export async function auditMachine(project: string | null, period: Period): Promise<Audit> {
  const setup = readSetup(project);
  const plugins = listPlugins(setup);
  const sources = await scanTranscripts(setup.problems);
  const findings = {
    period,
    time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    home: homedir(),
    project,
    hook_census: takeCensus(setup, plugins),
    hooks_disabled: setup.merged.disableAllHooks ?? false,
    context: measureContext(setup, plugins),
    retention_days: setup.merged.cleanupPeriodDays ?? RETENTION_DAYS,
    problems: [...new Set(setup.problems)],
  };
  return assembleAudit(findings, tally(sources, period));
}
