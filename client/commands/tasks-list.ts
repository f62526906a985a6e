import * as z from 'zod';
import { describeCause, EXIT, explain, type Cause } from '../../core/errors.ts';
import { readDefinition } from '../../host/tasks/definition.ts';
import { knownTaskFolders, loadTask } from '../../host/tasks/find.ts';
import { isWithin, FIXTURES_DIR } from '../../host/paths.ts';
import type { Invocation } from '../action.ts';
import { note, printJson, printTable } from '../output.ts';

const Options = z.object({ json: z.boolean().default(false) });

export default async function listTasks({ projectDir, options }: Invocation): Promise<number> {
  const tasks = [];
  const faults: Cause[] = [];
  for (const dir of knownTaskFolders(projectDir)) {
    try {
      const task = await loadTask(dir);
      const { spec } = await readDefinition(dir);
      if (!spec) continue;
      tasks.push({
        name: task.name,
        built_in: isWithin(FIXTURES_DIR, dir),
        runner: spec.runner,
        commit: spec.commit ?? null,
        breaks: spec.breaks.length,
        hash: task.hash,
      });
    } catch (error) {
      faults.push(...explain(error).causes);
    }
  }
  for (const fault of faults) note(`calibrate: ${describeCause(fault)}`);
  if (Options.parse(options).json) printJson({ tasks, faults });
  else {
    printTable(
      ['TASK', 'FROM', 'RUNNER', 'BREAKS', 'HASH'],
      tasks.map(({ name, built_in, commit, runner, breaks, hash }) => [
        name,
        built_in ? 'built in' : commit ? `commit ${commit.slice(0, 8)}` : 'folder',
        runner,
        String(breaks),
        hash.slice(0, 12),
      ]),
    );
  }
  return faults.length > 0 ? EXIT.usage : EXIT.ok;
}
