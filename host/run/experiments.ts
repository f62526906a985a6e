import { join, parse } from 'node:path';
import { InputError } from '../../core/errors.ts';
import type { AgentName } from '../../core/experiment/agents.ts';
import { hashExperiment, parseExperiment, type Experiment } from '../../core/experiment/experiment.ts';
import type { ArmSetup } from '../../core/experiment/parts/setup.ts';
import type { Plan } from '../../core/experiment/plan.ts';
import { Name } from '../../core/names.ts';
import { WORKSPACE } from '../../core/rules/style/procedure.ts';
import { PROMPTS_FILE } from '../../core/rules/style/terms.ts';
import type { Snapshot } from '../../core/setup/parts.ts';
import { listFolder, readUserText } from '../system/files.ts';
import { FIXTURES_DIR } from '../system/paths.ts';
import { taskFoldersIn } from '../tasks/definition.ts';
import { builtInWorkspace, findTasks } from '../tasks/find.ts';
import type { Task } from '../tasks/task.ts';
import type { Run } from './run.ts';

export const DEFAULT_EXPERIMENT = 'quick';

export interface LoadedExperiment {
  name: string;
  experiment: Experiment;
  tasks: Task[];
  /** The rule's built-in files, by name. */
  files: Record<string, string>;
  /** The same on every machine that has the same experiment and tasks. */
  hash: string;
  /** Once `withOwnSetup` has read it: the user's set-up of each agent, and each arm's share by name. */
  setup?: {
    snapshots: Map<AgentName, Snapshot>;
    setups: Map<string, ArmSetup>;
    tasksLeftOut: NonNullable<Plan['tasks_left_out']>;
  };
}

/**
 * Whether the experiment's files are still those that a run began on. What they leave unsaid is taken from the run's
 * plan, since a new default is no edit of the user's.
 */
export function isUnedited({ experiment, tasks, files, hash }: LoadedExperiment, run: Run): boolean {
  const { experiment_hash } = run.record();
  const plan = hash === experiment_hash ? undefined : run.plan();
  if (!plan) return hash === experiment_hash;
  const limits = { ...plan.limits, ...experiment.statedLimits };
  return (plan.assumed_options ?? [{}]).some(
    (assumed) =>
      hashExperiment(
        { ...experiment, limits, options: { ...assumed, ...experiment.options } },
        tasks,
        files,
      ) === experiment_hash,
  );
}

/** Each experiment's file by name. A project's own replaces a built-in one. */
export function listExperiments(projectDir: string): Map<string, string> {
  const files = [FIXTURES_DIR, projectDir].flatMap((root) =>
    listFolder(join(root, 'experiments')).map((file) => join(root, 'experiments', file)),
  );
  const named = files
    .filter((file) => /\.ya?ml$/i.test(file))
    .map((file) => [foldName(parse(file).name), file] as const);
  return new Map(named.filter(([name]) => Name.safeParse(name).success));
}

export const isBuiltInFile = (file: string) => parse(file).dir === join(FIXTURES_DIR, 'experiments');

/** The next step for a user whose plan does not include an experiment's model. */
export function howToChangeModel(projectDir: string, name: string): string {
  const file = listExperiments(projectDir).get(name) ?? '';
  return isBuiltInFile(file)
    ? `Run: calibrate run ${name} --model opus`
    : `Write "model: opus" in ${file}, and in any arm there that names that model. Then run: calibrate run ${name}`;
}

export function foldName(name: string): string {
  return name.trim().normalize('NFC').toLowerCase().replace(/\s+/g, '-');
}

/** With `mayLackTasks`, an experiment on the project's tasks opens before any is made. */
export async function loadExperiment(
  projectDir: string,
  asked: string,
  { mayLackTasks = false } = {},
): Promise<LoadedExperiment> {
  const name = foldName(asked);
  const known = listExperiments(projectDir);
  const file = known.get(name);
  if (!file) {
    throw new InputError({
      problem: `There is no experiment "${asked}". The experiments here are: ${[...known.keys()].join(', ')}.`,
      remedy: 'Name one of them, add experiments/NAME.yaml, or choose the project folder with -C.',
    });
  }
  const text = readUserText(file);
  const experiment = parseExperiment(text, file);
  const [workspaces, builtInFiles] = experiment.rule === 'style' ? [[WORKSPACE], [PROMPTS_FILE]] : [[], []];
  const tasks = [
    ...(await findTasks(experiment.tasks, projectDir).catch((error: unknown) =>
      mayLackTasks && taskFoldersIn(join(projectDir, 'tasks')).length === 0 ? [] : Promise.reject(error),
    )),
    ...(await Promise.all(workspaces.map((workspace) => builtInWorkspace(workspace)))),
  ];
  const files = Object.fromEntries(
    builtInFiles.map((path) => [path, readUserText(join(FIXTURES_DIR, path))]),
  );
  return { name, experiment, tasks, files, hash: hashExperiment(experiment, tasks, files) };
}
