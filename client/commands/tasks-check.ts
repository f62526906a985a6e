import { basename } from 'node:path';
import * as z from 'zod';
import { describeCause, EXIT, InputError, type Cause } from '../../core/errors.ts';
import { plural } from '../../core/text.ts';
import { openSite } from '../../host/site.ts';
import { checkTask } from '../../host/tasks/check.ts';
import { knownTaskFolders, taskFoldersNamed } from '../../host/tasks/find.ts';
import type { Invocation } from '../action.ts';
import { print, printJson } from '../output.ts';
import { createStatusLine, interruption } from '../terminal.ts';

const Options = z.object({ json: z.boolean().default(false) });

export default async function checkTasks({ projectDir, args, options }: Invocation): Promise<number> {
  const { json } = Options.parse(options);
  const dirs = args.length > 0 ? await taskFoldersNamed(args, projectDir) : knownTaskFolders(projectDir);
  const site = await openSite(projectDir);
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
      const findings = await checkTask(dir, site, signal);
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
