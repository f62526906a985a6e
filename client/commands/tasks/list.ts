import type { Command } from 'commander';
import * as z from 'zod';
import { describeCause, EXIT, explain, type Cause } from '../../../core/errors.ts';
import { FIXTURES_DIR, isWithin } from '../../../host/system/paths.ts';
import { readDefinition } from '../../../host/tasks/definition.ts';
import { knownTaskFolders, loadTask } from '../../../host/tasks/find.ts';
import { isPrivate } from '../../../host/tasks/sharing.ts';
import { action, type Invocation } from '../../action.ts';
import { JSON_FLAG } from '../../flags.ts';
import { note, printJson, printTable } from '../../terminal/output.ts';
import { notePrivate } from './share.ts';
import { describeTask, sizeInWords } from './show.ts';

export function declareList(tasks: Command): void {
  tasks
    .command('list')
    .description("show the project's tasks and the built-in ones")
    .option(...JSON_FLAG)
    .action(action(listTasks));
}

const Options = z.object({ json: z.boolean().default(false) });

async function listTasks({ projectDir, options }: Invocation): Promise<number> {
  const tasks = [];
  const faults: Cause[] = [];
  for (const dir of knownTaskFolders(projectDir)) {
    try {
      const task = await loadTask(dir);
      const definition = await readDefinition(dir);
      const { spec } = definition;
      if (!spec) continue;
      tasks.push({
        name: task.name,
        built_in: isWithin(FIXTURES_DIR, dir),
        private: isPrivate(dir),
        runner: spec.runner,
        commit: spec.commit ?? null,
        breaks: spec.breaks.length,
        hash: task.hash,
        ...describeTask(definition, spec),
      });
    } catch (error) {
      faults.push(...explain(error).causes);
    }
  }
  for (const fault of faults) note(`calibrate: ${describeCause(fault)}`);
  if (Options.parse(options).json) printJson({ tasks, faults });
  else {
    printTable(
      ['TASK', 'FROM', 'RUNNER', 'PROMPT', 'SIZE', 'SUBJECT'],
      tasks.map(({ name, built_in, commit, runner, prompt_kind, size, subject, ...task }) => [
        name,
        built_in ? 'built in' : commit ? `commit ${commit.slice(0, 8)}` : 'folder',
        runner,
        task.private ? `${prompt_kind} (private)` : prompt_kind,
        size ? sizeInWords(size) : '',
        subject ?? '',
      ]),
    );
  }
  notePrivate(tasks.filter((task) => task.private).map(({ name }) => name));
  return faults.length > 0 ? EXIT.usage : EXIT.ok;
}
