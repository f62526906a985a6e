import type { Agents } from '../../agents/agent.ts';
import type { Client } from '../../agents/shared/executables.ts';
import type { Preflight } from '../../core/evidence/results.ts';
import { agentOf } from '../../core/experiment/agents.ts';
import { clientOf, preflightOf } from '../run/context.ts';
import type { LoadedExperiment } from '../run/experiments.ts';
import type { Run } from '../run/run.ts';
import { openSandbox } from '../system/sandbox/folders.ts';

/** What a verdict is about. When any of it changes, the verdict is stale. */
export interface Conditions {
  client_version: string;
  applied: Preflight['applied'];
}

export function whatDiffers(then: Conditions, now: Conditions): string[] {
  const describe = ({ model, effort }: Conditions['applied'][string]) =>
    `${model} at ${effort ?? 'no'} effort`;
  const arms = Object.entries(now.applied).flatMap(([arm, applied]) => {
    const before = then.applied[arm];
    return !before || describe(before) === describe(applied)
      ? []
      : [`${arm} was ${describe(before)} and is now ${describe(applied)}`];
  });
  const client =
    then.client_version === now.client_version
      ? []
      : [`the client was ${then.client_version} and is now ${now.client_version}`];
  return [...client, ...arms];
}

export function conditionsOf(run: Run): Conditions {
  return { client_version: clientOf(run)?.version ?? '', applied: preflightOf(run).applied };
}

/** The free probe: the client's version, and the model and effort that it would apply to each arm. */
export async function conditionsNow(
  agents: Agents,
  client: Client,
  projectDir: string,
  { experiment }: LoadedExperiment,
): Promise<Conditions> {
  const sandbox = await openSandbox(projectDir);
  // An arm on a kept copy, or on another agent than the baseline, is not the present client's to answer for.
  const arms = [experiment.baseline, ...experiment.candidates].filter(
    (arm) => (arm.client ?? 'present') === 'present' && agentOf(arm) === agentOf(experiment.baseline),
  );
  const applied = arms.map(
    async (arm) => [arm.name, await agents.of(arm).whatApplies(client, arm, sandbox)] as const,
  );
  return { client_version: client.version, applied: Object.fromEntries(await Promise.all(applied)) };
}
