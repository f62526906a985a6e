import * as z from 'zod';
import { ExplainedError } from '../../core/errors.ts';
import { plural } from '../../core/text.ts';
import { whenTrialsFit, withinWeek } from '../../features/upgrade/watch-news.ts';
import { readJsonIfPresent, writeJson } from '../system/files.ts';
import { dataPath } from '../system/paths.ts';
import { readUserSettings, settingsPath } from '../system/settings.ts';

const Ledger = z.object({ format: z.literal(1), started_ms: z.array(z.number()) });

const ledgerPath = () => dataPath('scheduled-trials.json');
const started = () => readJsonIfPresent(ledgerPath(), Ledger)?.started_ms ?? [];

/** Every attempt counts, void ones too, and is entered before it starts. */
export function enterScheduledTrial(): void {
  writeJson(ledgerPath(), { format: 1, started_ms: [...withinWeek(started(), Date.now()), Date.now()] });
}

/** The wait until this many more scheduled trials fit under the weekly cap. Throws if they never will. */
export function weeklyCapWait(wanted: number): { reason: string; untilMs: number } | undefined {
  const cap = readUserSettings().scheduled_trials_per_week;
  const now = Date.now();
  const untilMs = whenTrialsFit(started(), cap, wanted, now);
  const reason = `Scheduled runs may spend ${plural(cap, 'trial')} a week, and ${wanted} more would pass that.`;
  if (untilMs === null) throw new ExplainedError({ problem: reason, remedy: raiseCap() });
  return untilMs > now ? { reason, untilMs } : undefined;
}

export const raiseCap = () => `Run it by hand, or raise scheduled_trials_per_week in ${settingsPath()}.`;
