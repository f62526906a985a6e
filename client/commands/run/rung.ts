import { join } from 'node:path';
import { InputError } from '../../../core/errors.ts';
import { parseExperiment } from '../../../core/experiment/experiment.ts';
import { studyOfRung } from '../../../core/experiment/ladder.ts';
import { hashValue } from '../../../core/hash.ts';
import { foldName, listExperiments, loadExperiment } from '../../../host/run/experiments.ts';
import { readUserText, writeAtomic } from '../../../host/system/files.ts';
import { note } from '../../terminal/output.ts';

/**
 * The name of the study of one of a ladder's candidates, which is written unless the project has it already. As an
 * ordinary file it can be edited, resumed, extended, applied and watched like any other.
 */
export async function rungStudy(projectDir: string, asked: string, typedRung: string): Promise<string> {
  const [ladder, rung] = [(await loadExperiment(projectDir, asked)).name, foldName(typedRung)];
  const files = listExperiments(projectDir);
  const file = files.get(ladder) ?? '';
  const text = studyOfRung(readUserText(file), file, rung);
  const own = `${ladder.slice(0, 31)}-${rung}`;
  const twin = [own, 'mine'].find((name) => isSameStudy(files.get(name), text));
  if (twin) {
    note(`The study of ${rung} is the experiment ${twin}.`);
    return twin;
  }
  if (files.has(own)) {
    throw new InputError({
      problem: `${files.get(own)} exists, with other arms, tasks or limits on a trial than ${ladder} has now.`,
      remedy: `Run it with \`calibrate run ${own}\`, or delete it to have it written again.`,
    });
  }
  writeAtomic(join(projectDir, 'experiments', `${own}.yaml`), text);
  note(`Wrote experiments/${own}.yaml, the study of ${rung}.`);
  return own;
}

/** Margins and the caps on the whole run are the user's to change. */
function isSameStudy(file: string | undefined, wanted: string): boolean {
  if (file === undefined) return false;
  const question = (text: string) => {
    const study = parseExperiment(text, file);
    return hashValue({ ...study, limits: { ...study.limits, max_pairs: 0, max_cost_usd: 0 }, options: null });
  };
  return question(readUserText(file)) === question(wanted);
}
