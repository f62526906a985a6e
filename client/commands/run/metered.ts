import { InputError } from '../../../core/errors.ts';
import { statesCostCap } from '../../../core/experiment/experiment.ts';
import { shellQuote } from '../../../core/text.ts';
import { isBuiltInFile, listExperiments } from '../../../host/run/experiments.ts';
import { readUserText } from '../../../host/system/files.ts';

/** A default is no consent to spend real money. */
export function requireCostCap(projectDir: string, name: string): void {
  const file = listExperiments(projectDir).get(name) ?? '';
  if (statesCostCap(readUserText(file), file)) return;
  const copy = `Copy it into your project: \`mkdir -p experiments && cp ${shellQuote(file)} experiments/\`. `;
  throw new InputError({
    problem: `--metered spends real money, and ${isBuiltInFile(file) ? `the built-in ${name}` : file} does not say how much at most.`,
    remedy: `${isBuiltInFile(file) ? copy : ''}Write the most that you will pay under its "limits", such as "max_cost_usd: 10".`,
  });
}

/** Nor is a cap that this command has only just written. */
export function capNotSeen(name: string): InputError {
  return new InputError({
    problem: `--metered spends real money, and you have not chosen the cap of ${name}.`,
    remedy: `Check limits.max_cost_usd in experiments/${name}.yaml, then run: calibrate run ${name} --metered`,
  });
}
