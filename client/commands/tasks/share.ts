import type { Command } from 'commander';
import * as z from 'zod';
import { EXIT } from '../../../core/errors.ts';
import { printable } from '../../../core/printable.ts';
import { loadTask, taskFoldersNamed } from '../../../host/tasks/find.ts';
import { isPrivate, share } from '../../../host/tasks/sharing.ts';
import type { Task } from '../../../host/tasks/task.ts';
import { action, type Invocation } from '../../action.ts';
import { JSON_FLAG } from '../../flags.ts';
import { note, print, printJson } from '../../terminal/output.ts';

export function declareShare(tasks: Command): void {
  tasks
    .command('share')
    .description('let git see tasks whose prompts you typed, once you have read them')
    .argument('<name...>', 'tasks by name, folder or pattern')
    .option(...JSON_FLAG)
    .action(action(shareTasks));
}

const Options = z.object({ json: z.boolean().default(false) });

async function shareTasks({ projectDir, args, options }: Invocation): Promise<number> {
  const tasks: Task[] = [];
  for (const dir of await taskFoldersNamed(args, projectDir)) tasks.push(await loadTask(dir));
  const shared = tasks.filter(({ dir }) => isPrivate(dir));
  for (const { dir } of shared) share(dir);

  if (Options.parse(options).json) printJson({ shared: shared.map(({ name }) => name) });
  else if (shared.length === 0) print('None of these tasks is private.');
  else {
    for (const { name, prompt } of shared)
      print(`Shared ${name}, with this prompt:\n${printable(prompt).replace(/^/gm, '    ')}\n`);
    note('`git add` now takes them.');
  }
  return EXIT.ok;
}

/** Says which tasks git does not see, and what to do about it. */
export function notePrivate(names: string[]): void {
  if (names.length === 0) return;
  note(
    `These prompts are what you typed to Claude Code, so their tasks are kept out of git: ${names.join(', ')}. ` +
      'Read each with `calibrate tasks show NAME`, then run `calibrate tasks share NAME...` to commit it.',
  );
}
