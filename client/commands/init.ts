import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Option, type Command } from 'commander';
import * as z from 'zod';
import { loadAgents } from '../../agents/index.ts';
import { EXIT, ExplainedError, InputError } from '../../core/errors.ts';
import { AGENT_NAMES, agentOf, AGENTS, DEFAULT_AGENT, type AgentName } from '../../core/experiment/agents.ts';
import { parseExperiment, readWritten } from '../../core/experiment/experiment.ts';
import { ladderOfStudy } from '../../core/experiment/ladder.ts';
import { Effort, EFFORTS } from '../../core/experiment/parts/effort.ts';
import { oneLine } from '../../core/printable.ts';
import { TASKS_FOR_A_STUDY } from '../../core/rules/suite.ts';
import { renderSetupFile, type SetupFile } from '../../core/tasks/making/setup-file.ts';
import { firstCandidate, renderStudy, type Baseline } from '../../core/tasks/making/study-file.ts';
import { isExperimentFile, wasWrittenByInit } from '../../core/tasks/own-files.ts';
import { plural } from '../../core/text.ts';
import { readUserText, writeAtomic } from '../../host/system/files.ts';
import { openSandbox } from '../../host/system/sandbox/folders.ts';
import { protectTypedPrompts } from '../../host/tasks/find.ts';
import { checkHealth } from '../../host/tasks/making/health.ts';
import { openProject, RunnerChoice, type Project } from '../../host/tasks/making/project.ts';
import { action, type Invocation } from '../action.ts';
import { note, print } from '../terminal/output.ts';
import { createStatusLine, interruption } from '../terminal/prompts.ts';
import { withRunnerChoice } from './tasks/make.ts';

export function declare(command: Command): void {
  withRunnerChoice(command)
    .addOption(agentOption())
    .option('--model <name>', 'the baseline model (default: the one that the agent uses here)')
    .option('--effort <level>', 'the baseline effort (default: the one that the agent uses here)')
    .option('--force', 'write again the files that an earlier init wrote')
    .action(action(init));
}

export const agentOption = () =>
  new Option(
    '--agent <name>',
    'the agent to calibrate (default: that of an earlier init, else claude)',
  ).choices(AGENT_NAMES);

const Options = RunnerChoice.extend({
  agent: z.enum(AGENT_NAMES).optional(),
  model: z.string().optional(),
  effort: z.string().optional(),
  force: z.boolean().default(false),
});
type Options = z.infer<typeof Options>;

async function init({ projectDir, options, isStep }: Invocation): Promise<number> {
  const chosen = Options.parse(options);
  const project = await openProject(projectDir, chosen, { afresh: chosen.force });
  const { setupFile, layout, testPatterns } = project;
  const [study, ladder] = [
    experimentName(projectDir, 'mine', chosen.agent),
    experimentName(projectDir, 'ladder', chosen.agent),
  ];
  const [studyFile, ladderFile] = [fileOf(study), fileOf(ladder)];
  await protectTypedPrompts(projectDir);

  /** `--force` replaces only what an earlier `init` wrote. */
  const isWanted = (file: string) => {
    const text = textOf(join(projectDir, file));
    if (text === undefined || (chosen.force && wasWrittenByInit(text))) return true;
    print(
      wasWrittenByInit(text)
        ? `Kept ${file}; --force writes it again.`
        : `Kept ${file}, which init did not write. Move it away to have a new one.`,
    );
    return false;
  };

  // The study comes first, so that nothing is written if there is no baseline to be had.
  if (isWanted(studyFile)) {
    const baseline = await findBaseline(projectDir, {
      ...chosen,
      agent: chosen.agent ?? agentIn(textOf(join(projectDir, studyFile))),
    });
    const text = renderStudy(baseline, study);
    parseExperiment(text, studyFile);
    writeAtomic(join(projectDir, studyFile), text);
    const { model, effort } = baseline;
    print(
      `Wrote ${studyFile}: ${model} at ${effort} against ${firstCandidate(baseline).name}, both with your own set-up.`,
    );
  }
  if (isWanted(ladderFile)) writeLadder(projectDir, studyFile, ladderFile);
  if (isWanted(setupFile)) {
    const { setup, fault } = await tryOut(project, projectDir);
    writeAtomic(join(projectDir, setupFile), renderSetupFile(setup, testPatterns));
    const where = setup.directory ? ` in ${setup.directory}` : '';
    print(
      `Wrote ${setupFile}: the ${setup.runner} runner, with ${plural(layout.tests.length, 'test file')}${where}.`,
    );
    for (const key of ['build', 'before_tests'] as const)
      if (setup[key]) print(`    ${key}: ${oneLine(setup[key])}`);
    if (fault) {
      // `start` goes on to `tasks mine`, which says the same.
      if (!isStep) note(`No task can be made yet. ${fault}`);
      return EXIT.ok;
    }
  }

  if (!isStep)
    note(
      `Next: \`calibrate tasks mine\`, then \`calibrate run ${ladder}\` to compare your options. With ${TASKS_FOR_A_STUDY} tasks or more, \`calibrate run ${study}\` gives a verdict.`,
    );
  return EXIT.ok;
}

/** The set-up with whatever the tests turn out to need. One that does not work is written too, for the user to mend. */
async function tryOut(project: Project, projectDir: string): Promise<{ setup: SetupFile; fault?: string }> {
  const status = createStatusLine();
  try {
    return await checkHealth(project, await openSandbox(projectDir), interruption(), (line) =>
      status.show(line),
    );
  } catch (error) {
    if (!(error instanceof ExplainedError)) throw error;
    return { setup: project.setup, fault: error.message };
  } finally {
    status.clear();
  }
}

const fileOf = (experiment: string) => `experiments/${experiment}.yaml`;
const textOf = (path: string) => (existsSync(path) ? readFileSync(path, 'utf8') : undefined);

/** The agent of an experiment's baseline. A file with a fault is reported when it is run. */
function agentIn(text = ''): AgentName {
  try {
    return agentOf(readWritten(text, '').baseline);
  } catch {
    return DEFAULT_AGENT;
  }
}

/** `usual`, unless the project has a file of that name for some other purpose, or for another agent. */
export function experimentName(projectDir: string, usual: string, agent?: AgentName): string {
  const texts = ['yaml', 'yml'].flatMap(
    (end) => textOf(join(projectDir, 'experiments', `${usual}.${end}`)) ?? [],
  );
  const isFree = texts.every((text) => wasWrittenByInit(text) || isExperimentFile(text));
  if (!isFree) return experimentName(projectDir, `calibrate-${usual}`, agent);
  return agent && texts.some((text) => agentIn(text) !== agent)
    ? experimentName(projectDir, `${agent}-${usual}`)
    : usual;
}

/** The study may be one that the user has edited, and need not allow a ladder. */
function writeLadder(projectDir: string, studyFile: string, ladderFile: string): void {
  try {
    const ladder = ladderOfStudy(readUserText(join(projectDir, studyFile)), studyFile);
    const { baseline, candidates } = parseExperiment(ladder, ladderFile);
    writeAtomic(join(projectDir, ladderFile), ladder);
    print(`Wrote ${ladderFile}: ${baseline.name} beside ${candidates.map(({ name }) => name).join(', ')}.`);
  } catch (error) {
    if (!(error instanceof ExplainedError)) throw error;
    note(`${ladderFile} was not written. ${error.message}`);
  }
}

async function findBaseline(projectDir: string, { agent, model, effort }: Options): Promise<Baseline> {
  const level = effort === undefined ? undefined : Effort.safeParse(effort.toLowerCase()).data;
  if (effort !== undefined && !level)
    throw new InputError({
      problem: `"${effort}" is no effort level.`,
      remedy: `Give one of ${EFFORTS.join(', ')}.`,
    });
  if (model && level) return { agent, model, effort: level };
  const agents = await loadAgents();
  const current = await agents
    .of({ agent })
    .currentSetting(projectDir)
    .catch((error: unknown) => {
      if (!(error instanceof ExplainedError)) throw error;
      note(`Your everyday setting is not known, so check the study's baseline. ${error.message}`);
      return { model: AGENTS[agentOf({ agent })].defaultModel, effort: 'high' as const };
    });
  const usual = Effort.nullable().safeParse(level ?? current.effort);
  if (usual.success) return { agent, model: model ?? current.model, effort: usual.data };
  throw new InputError({
    problem: `You work at ${current.effort} effort, which no trial can have.`,
    remedy: `Name a baseline with \`calibrate init --agent ${agentOf({ agent })} --effort LEVEL\`, as one of ${EFFORTS.join(', ')}.`,
  });
}
