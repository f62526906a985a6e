import { InputError } from '../../../core/errors.ts';
import { shellQuote } from '../../../core/text.ts';
import { isBuiltInFile, listExperiments, type LoadedExperiment } from '../../../host/run/experiments.ts';

/** A default is no consent to spend real money. */
export function requireCostCap(projectDir: string, { name, experiment }: LoadedExperiment): void {
  if (experiment.statedLimits.max_cost_usd !== undefined) return;
  const file = listExperiments(projectDir).get(name) ?? '';
  const copy = `Copy it into your project: \`mkdir -p experiments && cp ${shellQuote(file)} experiments/\`. `;
  throw new InputError({
    problem: `--metered spends real money, and ${isBuiltInFile(file) ? `the built-in ${name}` : file} does not say how much at most.`,
    remedy: `${isBuiltInFile(file) ? copy : ''}Write a figure of your own under its "limits", such as "max_cost_usd: 10".`,
  });
}
