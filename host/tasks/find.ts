import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { glob } from 'tinyglobby';
import { InputError } from '../../core/errors.ts';
import { someOf } from '../../core/tasks/outcomes.ts';
import { FIXTURES_DIR, resolveUserPath } from '../system/paths.ts';
import { hasTaskFile, isTaskFolder, readDefinition, TASK_FILE, taskFoldersIn } from './definition.ts';
import { gatherMaterials } from './materials.ts';
import { protectTypedPrompt } from './sharing.ts';
import type { Task } from './task.ts';
import { refuseTwinNames } from './tree.ts';

export const BUILT_IN_TASKS_DIR = join(FIXTURES_DIR, 'tasks');

/** The graded tasks that an experiment's entries name: built-in names, folders and patterns of folders. */
export async function findTasks(entries: string[], projectDir: string): Promise<Task[]> {
  const dirs = new Map<string, string>();
  for (const entry of entries)
    for (const dir of await foldersOf(entry.trim(), projectDir)) dirs.set(realpathSync(dir), dir);

  const tasks = new Map<string, Task>();
  for (const dir of dirs.values()) {
    const task = await loadTask(dir);
    const twin = tasks.get(task.name.toLowerCase());
    if (twin) {
      throw new InputError({
        problem: `${twin.dir} and ${dir} are two tasks of one name.`,
        remedy: 'Rename one folder; letter case does not tell names apart.',
      });
    }
    if (!task.graded) {
      throw new InputError({
        problem: `The task ${task.name} is ungraded, so no repair of it can be judged.`,
        remedy: 'Take it out of "tasks".',
      });
    }
    tasks.set(task.name.toLowerCase(), task);
  }
  return [...tasks.values()];
}

/** A built-in task, graded or not. */
export function builtInWorkspace(name: string): Promise<Task> {
  return loadTask(join(BUILT_IN_TASKS_DIR, name));
}

/** The project's own task folders, then the built-in ones. */
export function knownTaskFolders(projectDir: string): string[] {
  return [...taskFoldersIn(join(projectDir, 'tasks')), ...taskFoldersIn(BUILT_IN_TASKS_DIR)];
}

/** For a command that may come before a `git add`, and that reads no task otherwise. */
export async function protectTypedPrompts(projectDir: string): Promise<void> {
  for (const dir of taskFoldersIn(join(projectDir, 'tasks'))) {
    await loadTask(dir).catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error; // `tasks list` reports those.
    });
  }
}

/** The folders meant by a command's arguments: the names that `tasks list` shows, or an experiment's entries. */
export async function taskFoldersNamed(names: string[], projectDir: string): Promise<string[]> {
  const fold = (name: string) => name.normalize('NFC').toLowerCase();
  const known = knownTaskFolders(projectDir);
  const dirs: string[] = [];
  for (const name of names) {
    const dir = known.find((each) => fold(basename(each)) === fold(name));
    dirs.push(...(dir ? [dir] : await foldersOf(name, projectDir)));
  }
  return [...new Set(dirs)];
}

export async function loadTask(dir: string): Promise<Task> {
  if (!/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_. -]{0,79}$/u.test(basename(dir))) {
    throw new InputError({
      problem: `The name of the task folder ${dir} cannot be used in file names and reports.`,
      remedy: 'Rename it with up to 80 letters, digits, spaces, dots, dashes and underscores.',
    });
  }
  const definition = await readDefinition(dir);
  refuseTwinNames([...definition.clean.files.keys(), ...definition.hidden.files.keys()], dir);
  // A commit is looked at only when the task is proved, so that finding tasks needs no git.
  if (!definition.spec?.commit) await gatherMaterials(definition, dir);
  await protectTypedPrompt(definition.task);
  return definition.task;
}

async function foldersOf(entry: string, projectDir: string): Promise<string[]> {
  const builtIn = taskFoldersIn(BUILT_IN_TASKS_DIR);
  const named = builtIn.filter((dir) => basename(dir) === entry.toLowerCase());
  if (named.length > 0) return named;
  const path = resolveUserPath(projectDir, entry);
  if (hasTaskFile(path)) return [path];

  const pattern = `${entry.startsWith('~') ? path : entry.replace(/\/+$/, '')}/${TASK_FILE}`;
  const matches = await glob(pattern, { cwd: projectDir, absolute: true, ignore: ['**/pre-artifacts/**'] });
  const folders = matches.map((file) => dirname(file)).filter(isTaskFolder);
  if (folders.length > 0) return folders.sort();
  const definitions = await Promise.all(builtIn.map((dir) => readDefinition(dir)));
  const names = definitions.filter(({ task }) => task.graded).map(({ task }) => task.name);
  throw new InputError({
    problem: `"${entry}" names no built-in task and no folder with a ${TASK_FILE}.`,
    remedy: `Make tasks with \`calibrate tasks mine\`, or use built-in ones: ${someOf(names, 30)}.`,
  });
}
