import type { Command } from 'commander';
import { lazily } from './action.ts';

/** The commands that make and prove tasks. */
export function addTaskCommands(program: Command): void {
  const tasks = program.command('tasks').description('list, prove and make tasks');
  tasks
    .command('list')
    .description("show the project's tasks and the built-in ones")
    .option('--json', 'print one JSON object')
    .action(lazily(() => import('./commands/tasks-list.ts')));
  tasks
    .command('check')
    .description('prove that each task passes without its break and fails exactly the named tests with it')
    .argument('[name...]', 'tasks by name, folder or pattern (default: all that `tasks list` shows)')
    .option('--json', 'print one JSON object')
    .action(lazily(() => import('./commands/tasks-check.ts')));
}
