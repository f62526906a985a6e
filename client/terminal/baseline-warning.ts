import type { Agent } from '../../agents/agent.ts';
import { mayMean } from '../../core/experiment/model-names.ts';

interface Setting {
  model: string;
  effort?: string | null | undefined;
}

/** A warning if the baseline is not what the agent uses here by itself. */
export async function baselineWarning(
  agent: Agent,
  projectDir: string,
  baseline: Setting | undefined,
): Promise<string[]> {
  const current = await agent.currentSetting(projectDir).catch(() => undefined);
  if (!current || !baseline) return [];
  const isSameEffort = !baseline.effort || current.effort === baseline.effort;
  if (mayMean(baseline.model, current.model) && isSameEffort) return [];
  const describe = ({ model, effort }: Setting) => `${model} at ${effort ?? 'no'} effort`;
  return [
    `Your everyday setting is ${describe(current)}, but the baseline is ${describe(baseline)}, so the verdict is not about what you use now.`,
  ];
}
