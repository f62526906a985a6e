import { InvalidArgumentError, Option, type Command } from 'commander';
import { RUNNER_NAMES } from '../core/tasks/runner-names.ts';
import { lazily } from './action.ts';

/** The commands that make and prove tasks. */
export function addTaskCommands(program: Command): void {
  withRunnerChoice(program.command('init'))
    .description('set a repository up for a study on its own tasks')
    .option('--model <name>', 'the baseline model (default: the one that `claude` uses here)')
    .option('--effort <level>', 'the baseline effort (default: the one that `claude` uses here)')
    .option('--force', 'write the files again even if they exist')
    .action(lazily(() => import('./commands/init.ts')));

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
  maker(tasks.command('mine'))
    .description('make tasks from commits that changed both source and tests')
    .action(lazily(() => import('./commands/tasks-mine.ts')));
  maker(tasks.command('mutate'))
    .description('make tasks by putting small faults in Python, JavaScript and TypeScript source')
    .option('--seed <text>', 'the same seed gives the same tasks', '1')
    .option('--combine <n>', 'faults in each task', wholeNumberUpTo(10), 1)
    .action(lazily(() => import('./commands/tasks-mutate.ts')));
}

function maker(command: Command): Command {
  return withRunnerChoice(command)
    .option(
      '--count <n>',
      'how many tasks to have, counting those it made earlier',
      wholeNumberUpTo(1000),
      20,
    )
    .option('--json', 'print one JSON object');
}

function withRunnerChoice(command: Command): Command {
  return command
    .addOption(new Option('--runner <name>', 'the test runner (default: as found)').choices(RUNNER_NAMES))
    .option(
      '--command <shell>',
      'a command that runs the test files "$@" and writes JUnit XML to "$JUNIT_XML"',
    );
}

function wholeNumberUpTo(limit: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= limit) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${limit}.`);
  };
}
