import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Command } from 'commander';
import * as z from 'zod';
import { describeCause, EXIT, InputError, type Cause } from '../../../core/errors.ts';
import { plural } from '../../../core/text.ts';
import { openSandbox } from '../../../host/system/sandbox/folders.ts';
import { taskFoldersIn } from '../../../host/tasks/definition.ts';
import { BUILT_IN_TASKS_DIR, taskFoldersNamed } from '../../../host/tasks/find.ts';
import { setupFileOf } from '../../../host/tasks/making/project.ts';
import { checkTask } from '../../../host/tasks/proof.ts';
import { action, type Invocation } from '../../action.ts';
import { JSON_FLAG } from '../../flags.ts';
import { print, printJson } from '../../terminal/output.ts';
import { createStatusLine, interruption } from '../../terminal/prompts.ts';

export function declareCheck(tasks: Command): void {
  tasks
    .command('check')
    .description('prove that each task passes without its break and fails exactly the named tests with it')
    .argument(
      '[name...]',
      "tasks by name, folder or pattern (default: the project's own, or else the built-in ones)",
    )
    .option(...JSON_FLAG)
    .action(action(checkTasks));
}

const Options = z.object({ json: z.boolean().default(false) });

/** In a repository the built-in tasks are not the user's concern, even before it has tasks of its own. */
function ownOrBuiltIn(projectDir: string): string[] {
  const own = taskFoldersIn(join(projectDir, 'tasks'));
  if (own.length > 0) return own;
  if (!existsSync(join(projectDir, setupFileOf(projectDir)))) return taskFoldersIn(BUILT_IN_TASKS_DIR);
  throw new InputError({
    problem: 'This project has no tasks yet.',
    remedy: 'Make some with `calibrate tasks mine`.',
  });
}

async function checkTasks({ projectDir, args, options }: Invocation): Promise<number> {
  const { json } = Options.parse(options);
  const dirs = args.length > 0 ? await taskFoldersNamed(args, projectDir) : ownOrBuiltIn(projectDir);
  const sandbox = await openSandbox(projectDir);
  const signal = interruption();
  const status = createStatusLine();
  const say = (line: string) => {
    status.clear();
    if (!json) print(line);
  };

  const tasks: { name: string; proved: boolean; failing: string[]; faults: Cause[] }[] = [];
  for (const [index, dir] of dirs.entries()) {
    const name = basename(dir);
    status.show(`Checking ${plural(dirs.length, 'task')}`, `${index + 1}: ${name}`);
    try {
      const findings = await checkTask(dir, sandbox, signal);
      if (!findings) continue;
      const { failing, standard } = findings;
      tasks.push({ name, proved: true, failing, faults: [] });
      say(`ok    ${name}: the break fails ${failing.length} of ${plural(standard.passing.length, 'test')}`);
    } catch (error) {
      status.clear();
      // Anything else is this machine's fault, and would be the same for the next task.
      if (!(error instanceof InputError)) throw error;
      tasks.push({ name, proved: false, failing: [], faults: error.causes });
      say(`FAIL  ${name}: ${error.causes.map(describeCause).join('\n      ')}`);
    }
  }
  const proved = tasks.filter((task) => task.proved).length;
  say(`${proved} of ${plural(tasks.length, 'task')} proved`);
  if (json) printJson({ tasks });
  return proved === tasks.length ? EXIT.ok : EXIT.failed;
}
