import { explain } from '../core/errors.ts';
import { summariseChanges } from '../core/upgrade/report.ts';
import { clientOf } from '../host/runs/context.ts';
import type { Run } from '../host/runs/run.ts';
import { openSite } from '../host/site.ts';
import { whatChanged } from '../host/upgrade/history.ts';
import { note } from './output.ts';

/** Records the client of a rehearsal that finished, and says how it differs from the version before. */
export async function noteUpgrade(run: Run, signal: AbortSignal): Promise<void> {
  const [client, plan] = [clientOf(run), run.plan()];
  if (!client || !plan || run.isUnfinished()) return;
  try {
    const changes = await whatChanged(client, plan.baseline.model, await openSite(run.projectDir), signal);
    if (changes) note(`${summariseChanges(changes)} \`calibrate changes\` shows the details.`);
  } catch (error) {
    if (!signal.aborted)
      note(`This client could not be compared with the last one. ${explain(error).message}`);
  }
}
