import type { Conditions } from '../../core/watch/freshness.ts';
import { askWhatApplies } from '../access/inspect.ts';
import type { Client } from '../claude/locate.ts';
import type { LoadedExperiment } from '../experiments.ts';
import { clientOf, RunContext } from '../runs/context.ts';
import type { Run } from '../runs/run.ts';
import { openSite } from '../site.ts';

export function conditionsOf(run: Run): Conditions {
  return { client_version: clientOf(run)?.version ?? '', applied: new RunContext(run).preflight().applied };
}

/** The free probe: the client's version, and the model and effort that it would apply to each arm. */
export async function conditionsNow(
  client: Client,
  projectDir: string,
  { experiment }: LoadedExperiment,
): Promise<Conditions> {
  const site = await openSite(projectDir);
  const applied = [experiment.baseline, ...experiment.candidates].map(
    async (arm) => [arm.name, await askWhatApplies(client, arm, site)] as const,
  );
  return { client_version: client.version, applied: Object.fromEntries(await Promise.all(applied)) };
}
