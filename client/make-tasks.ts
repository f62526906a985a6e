import * as z from 'zod';
import { describeCause, EXIT } from '../core/errors.ts';
import { duration, hanging, plural } from '../core/text.ts';
import { harvestTasks, type Harvest, type Source } from '../host/tasks/making/harvest.ts';
import { openProject, RunnerChoice } from '../host/tasks/making/project.ts';
import type { Invocation } from './action.ts';
import { note, print, printJson } from './output.ts';
import { createStatusLine, interruption } from './terminal.ts';

const Options = RunnerChoice.extend({ count: z.number(), json: z.boolean().default(false) });

/** All that `tasks mine` and `tasks mutate` do, given where their candidates come from. */
export async function makeTasks(source: Source, { projectDir, options }: Invocation): Promise<number> {
  const { count, json, ...choice } = Options.parse(options);
  const project = await openProject(projectDir, choice);
  source.check(project);

  const began = performance.now();
  const status = createStatusLine();
  const files = plural(project.layout.tests.length, `${project.setup.runner} test file`);
  status.show(`Running ${files} of commit ${project.head.slice(0, 8)} in the sandbox`);
  let printed = 0;
  const harvest = await harvestTasks(
    source,
    project,
    { projectDir, count, signal: interruption() },
    {
      warn(cause) {
        status.clear();
        note(hanging(describeCause(cause)));
      },
      progress(sofar) {
        status.clear();
        for (const name of json ? [] : sofar.made.slice(printed)) print(`tasks/${name}`);
        printed = sofar.made.length;
        status.show(`${kept(sofar)} of ${plural(count, 'task')} proved`, `${droppedCount(sofar)} dropped`);
      },
    },
  ).finally(() => status.clear());

  const seconds = Math.round((performance.now() - began) / 1000);
  if (json) printJson({ ...harvest, seconds });
  else for (const line of summary(harvest, seconds)) print(line);
  if (harvest.interrupted) {
    note('Interrupted. The proved tasks are kept, and the same command goes on from them.');
    return EXIT.interrupted;
  }
  if (kept(harvest) < count) note(source.whenExhausted);
  if (kept(harvest) === 0) return EXIT.failed;
  note(
    'Next: `calibrate run mine --rehearse` tries them at no cost, once `calibrate init` has written the study.',
  );
  return EXIT.ok;
}

function summary(harvest: Harvest, seconds: number): string[] {
  const { made, existing, dropped, flaky } = harvest;
  const earlier = existing.length > 0 ? `, beside ${existing.length} made earlier` : '';
  const reasons = Object.entries(dropped).sort(([, a], [, b]) => b - a);
  return [
    `Proved ${plural(made.length, 'task')} in ${duration(seconds)}${earlier}.`,
    ...(reasons.length > 0 ? [`Dropped ${plural(droppedCount(harvest), 'candidate')}:`] : []),
    ...reasons.map(([reason, count]) => `${String(count).padStart(5)}  ${reason}`),
    ...(flaky.length > 0 ? [`Left out ${plural(flaky.length, 'flaky test')}:`] : []),
    ...flaky.map((id) => `       ${id}`),
  ];
}

const kept = ({ made, existing }: Harvest) => made.length + existing.length;
const droppedCount = ({ dropped }: Harvest) => Object.values(dropped).reduce((sum, count) => sum + count, 0);
