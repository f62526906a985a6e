import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import * as z from 'zod';
import { EXIT, ExplainedError, InputError } from '../../core/errors.ts';
import { parseExperiment } from '../../core/experiment/experiment.ts';
import { ladderOfStudy } from '../../core/experiment/ladder.ts';
import { Effort, EFFORTS } from '../../core/experiment/parts/effort.ts';
import { DEFAULT_MODEL } from '../../core/experiment/parts/model.ts';
import { renderSetupFile } from '../../core/tasks/making/setup-file.ts';
import { nextEffortDown, renderStudy, type Baseline } from '../../core/tasks/making/study-file.ts';
import { plural } from '../../core/text.ts';
import { everydaySetting } from '../../host/claude/inspect.ts';
import { readUserText, writeAtomic } from '../../host/system/files.ts';
import { openProject, RunnerChoice, SETUP_FILE } from '../../host/tasks/making/project.ts';
import { action, type Invocation } from '../action.ts';
import { note, print } from '../terminal/output.ts';
import { withRunnerChoice } from './tasks/make.ts';

export function declare(command: Command): void {
  withRunnerChoice(command)
    .option('--model <name>', 'the baseline model (default: the one that `claude` uses here)')
    .option('--effort <level>', 'the baseline effort (default: the one that `claude` uses here)')
    .option('--force', 'write the files again even if they exist')
    .action(action(init));
}

const STUDY_FILE = 'experiments/mine.yaml';
const LADDER_FILE = 'experiments/ladder.yaml';

const Options = RunnerChoice.extend({
  model: z.string().optional(),
  effort: z.string().optional(),
  force: z.boolean().default(false),
});
type Options = z.infer<typeof Options>;

async function init({ projectDir, options }: Invocation): Promise<number> {
  const chosen = Options.parse(options);
  const { setup, layout, testPatterns } = await openProject(projectDir, chosen, {
    afresh: chosen.force,
  });
  const isWanted = (file: string) => chosen.force || !existsSync(join(projectDir, file));
  const kept = (file: string) => print(`Kept ${file}; --force writes it again.`);

  // The study comes first, so that nothing is written if there is no baseline to be had.
  if (isWanted(STUDY_FILE)) {
    const baseline = await findBaseline(projectDir, chosen);
    const study = renderStudy(baseline);
    parseExperiment(study, STUDY_FILE);
    writeAtomic(join(projectDir, STUDY_FILE), study);
    const { model, effort } = baseline;
    print(
      `Wrote ${STUDY_FILE}: ${model} at ${effort} against ${nextEffortDown(baseline)}, both with your own set-up.`,
    );
  } else kept(STUDY_FILE);

  if (isWanted(LADDER_FILE)) writeLadder(projectDir);
  else kept(LADDER_FILE);

  if (isWanted(SETUP_FILE)) {
    writeAtomic(join(projectDir, SETUP_FILE), renderSetupFile(setup, testPatterns));
    print(
      `Wrote ${SETUP_FILE}: the ${setup.runner} runner, with ${plural(layout.tests.length, 'test file')}.`,
    );
  } else kept(SETUP_FILE);

  note(
    'Next: `calibrate tasks mine`, then `calibrate run ladder` to compare your options, or `calibrate run mine` for a verdict.',
  );
  return EXIT.ok;
}

/** The study may be one that the user has edited, and need not allow a ladder. */
function writeLadder(projectDir: string): void {
  try {
    const ladder = ladderOfStudy(readUserText(join(projectDir, STUDY_FILE)), STUDY_FILE);
    const { baseline, candidates } = parseExperiment(ladder, LADDER_FILE);
    writeAtomic(join(projectDir, LADDER_FILE), ladder);
    print(`Wrote ${LADDER_FILE}: ${baseline.name} beside ${candidates.map(({ name }) => name).join(', ')}.`);
  } catch (error) {
    if (!(error instanceof ExplainedError)) throw error;
    note(`${LADDER_FILE} was not written. ${error.message}`);
  }
}

async function findBaseline(projectDir: string, { model, effort }: Options): Promise<Baseline> {
  const level = effort === undefined ? undefined : Effort.safeParse(effort.toLowerCase()).data;
  if (effort !== undefined && !level)
    throw new InputError({
      problem: `"${effort}" is no effort level.`,
      remedy: `Give one of ${EFFORTS.join(', ')}.`,
    });
  if (model && level) return { model, effort: level };
  const everyday = await everydaySetting(projectDir).catch((error: unknown) => {
    if (!(error instanceof ExplainedError)) throw error;
    note(`Your everyday setting is not known, so check the baseline in ${STUDY_FILE}. ${error.message}`);
    return { model: DEFAULT_MODEL, effort: 'high' as const };
  });
  return { model: model ?? everyday.model, effort: level ?? everyday.effort };
}
