import type { Agents } from '../../agents/agent.ts';
import type { Client } from '../../agents/shared/executables.ts';
import type { Preflight } from '../../core/evidence/results.ts';
import { agentOf, agentTitle, type NamesAgent } from '../../core/experiment/agents.ts';
import { clientOf, preflightOf } from '../run/context.ts';
import type { LoadedExperiment } from '../run/experiments.ts';
import type { Run } from '../run/run.ts';
import { openSandbox } from '../system/sandbox/folders.ts';

/** What a verdict is about. When any of it changes, the verdict is stale. */
export interface Conditions {
  client_version: string;
  applied: Preflight['applied'];
  /** By title, the version of each agent but the baseline's. */
  others?: Record<string, string>;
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
  const others = Object.entries(now.others ?? {}).flatMap(([title, version]) =>
    then.others?.[title] === version ? [] : `${title} was ${then.others?.[title]} and is now ${version}`,
  );
  return [...client, ...others, ...arms];
}

export function conditionsOf(run: Run): Conditions {
  const plan = run.plan();
  const others = (plan ? onOtherAgents(plan) : []).map((arm) => [agentTitle(arm), arm.client ?? ''] as const);
  return {
    client_version: clientOf(run)?.version ?? '',
    applied: preflightOf(run).applied,
    others: Object.fromEntries(others),
  };
}

const onOtherAgents = <Each extends NamesAgent>({
  baseline,
  candidates,
}: {
  baseline: Each;
  candidates: Each[];
}) => candidates.filter((arm) => agentOf(arm) !== agentOf(baseline));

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
  const others = onOtherAgents(experiment)
    .filter((arm) => (arm.client ?? 'present') === 'present')
    .map(async (arm) => [agentTitle(arm), (await agents.of(arm).executables.locate()).version] as const);
  const [ofArms, ofOthers] = await Promise.all([Promise.all(applied), Promise.all(others)]);
  return {
    client_version: client.version,
    applied: Object.fromEntries(ofArms),
    ...(ofOthers.length > 0 && { others: Object.fromEntries(ofOthers) }),
  };
}
