// The flags of `run` that write one experiment from another, and give the name of the one to run.
import { join } from 'node:path';
import { stringify } from 'yaml';
import { loadAgents } from '../../../agents/index.ts';
import { InputError } from '../../../core/errors.ts';
import { parseExperiment } from '../../../core/experiment/experiment.ts';
import { ladderOfUpgrade, studyOfRung } from '../../../core/experiment/ladder.ts';
import { model as modelPart } from '../../../core/experiment/parts/model.ts';
import { hashValue } from '../../../core/hash.ts';
import { CanaryTerms } from '../../../core/rules/canary/procedure.ts';
import { standingRun } from '../../../host/machine/standing.ts';
import { foldName, isBuiltInFile, listExperiments, loadExperiment } from '../../../host/run/experiments.ts';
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
  return writeNew(projectDir, own, text, ladder, `the study of ${rung}`);
}

/** The name of the ladder that has one arm work on the client before an upgrade and after it. */
export async function upgradeLadder(projectDir: string, asked: string, typedArm: string): Promise<string> {
  const [{ name: source, experiment }, arm] = [await loadExperiment(projectDir, asked), foldName(typedArm)];
  const files = listExperiments(projectDir);
  const file = files.get(source) ?? '';
  // An alarm may come several upgrades after the study, when the previous client has the fault too.
  const studied = CanaryTerms.safeParse(standingRun(projectDir, source)?.plan()?.terms).data?.upgraded_from;
  const earlier = (await loadAgents()).of(experiment.baseline).executables.copyOf(studied ?? '')?.version;
  const text = ladderOfUpgrade(readUserText(file), file, arm, earlier);
  const own = `${source.slice(0, 23)}-${arm}-clients`;
  if (isSameStudy(files.get(own), text)) return own;
  return writeNew(projectDir, own, text, source, `which compares ${arm} on two clients`);
}

/** A built-in experiment on another model. The project's copy takes its name, so every later command uses it too. */
export async function onModel(projectDir: string, asked: string, typedModel: string): Promise<string> {
  const { name, experiment } = await loadExperiment(projectDir, asked);
  const file = listExperiments(projectDir).get(name) ?? '';
  const model = modelPart.written.safeParse(typedModel).data;
  if (!model)
    throw new InputError({
      problem: `"${typedModel}" is no model's name.`,
      remedy: 'Give one such as opus.',
    });
  if (experiment.baseline.model === model) return name;
  if (!isBuiltInFile(file)) {
    throw new InputError({
      problem: `--model is for a built-in experiment, and ${file} is your own, with the model ${experiment.baseline.model}.`,
      remedy: `Write "model: ${model}" in that file, and leave out --model.`,
    });
  }
  const text = readUserText(file).replace(`model: ${experiment.baseline.model}`, stringify({ model }).trim());
  writeAtomic(join(projectDir, 'experiments', `${name}.yaml`), text);
  note(
    `Wrote experiments/${name}.yaml, which is ${name} on ${model}. Delete it to have the built-in one back.`,
  );
  return name;
}

function writeNew(projectDir: string, name: string, text: string, source: string, what: string): string {
  const present = listExperiments(projectDir).get(name);
  if (present) {
    throw new InputError({
      problem: `${present} exists, with other arms, tasks or limits on a trial than ${source} has now.`,
      remedy: `Run it with \`calibrate run ${name}\`, or delete it to have it written again.`,
    });
  }
  writeAtomic(join(projectDir, 'experiments', `${name}.yaml`), text);
  note(`Wrote experiments/${name}.yaml, ${what}.`);
  return name;
}

/** Margins and the caps on the whole run are the user's to change. */
function isSameStudy(file: string | undefined, wanted: string): boolean {
  if (file === undefined) return false;
  const question = (text: string) => {
    const study = parseExperiment(text, file);
    return hashValue({
      ...study,
      limits: { ...study.limits, max_pairs: 0, max_cost_usd: 0 },
      statedLimits: null,
      min_tasks: null,
      options: null,
    });
  };
  return question(readUserText(file)) === question(wanted);
}
