import { InputError } from '../../../core/errors.ts';
import { statedCostCap } from '../../../core/experiment/experiment.ts';
import { WRITTEN_CAPS_USD } from '../../../core/experiment/ladder.ts';
import { dollars, shellQuote } from '../../../core/text.ts';
import { isBuiltInFile, listExperiments } from '../../../host/run/experiments.ts';
import { readUserText } from '../../../host/system/files.ts';

/** A default is no consent to spend real money. Nor is a cap that was written for a subscription by a command. */
export function requireCostCap(projectDir: string, name: string): void {
  const file = listExperiments(projectDir).get(name) ?? '';
  const cap = statedCostCap(readUserText(file), file);
  if (cap !== undefined && !WRITTEN_CAPS_USD.includes(cap)) return;
  const copy = `Copy it into your project: \`mkdir -p experiments && cp ${shellQuote(file)} experiments/\`. `;
  const fault =
    cap === undefined
      ? 'does not say how much at most'
      : `has the cap of ${dollars(cap)} that calibrate writes by itself`;
  throw new InputError({
    problem: `--metered spends real money, and ${isBuiltInFile(file) ? `the built-in ${name}` : file} ${fault}.`,
    remedy: `${isBuiltInFile(file) ? copy : ''}Write a figure of your own under its "limits", such as "max_cost_usd: 10".`,
  });
}
