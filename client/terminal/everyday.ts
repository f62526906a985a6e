import { everydaySetting } from '../../agents/claude/inspect.ts';
import { mayMean } from '../../core/experiment/model-names.ts';

interface Setting {
  model: string;
  effort?: string | null | undefined;
}

/** A warning if the baseline is not what a plain `claude` uses here. */
export async function everydayWarning(projectDir: string, baseline: Setting | undefined): Promise<string[]> {
  const everyday = await everydaySetting(projectDir).catch(() => undefined);
  if (!everyday || !baseline) return [];
  const isSameEffort = !baseline.effort || everyday.effort === baseline.effort;
  if (mayMean(baseline.model, everyday.model) && isSameEffort) return [];
  const describe = ({ model, effort }: Setting) => `${model} at ${effort ?? 'no'} effort`;
  return [
    `Your everyday setting is ${describe(everyday)}, but the baseline is ${describe(baseline)}, so the verdict is not about what you use now.`,
  ];
}
