import { Option, type Command } from 'commander';
import * as z from 'zod';
import { describeCause, EXIT } from '../../../core/errors.ts';
import { RUNNER_NAMES } from '../../../core/tasks/runner-names.ts';
import { duration, hanging, plural } from '../../../core/text.ts';
import { harvestTasks, type Harvest, type Source } from '../../../host/tasks/making/harvest.ts';
import { minedCommits } from '../../../host/tasks/making/mine.ts';
import { mutants } from '../../../host/tasks/making/mutate.ts';
import { openProject, RunnerChoice } from '../../../host/tasks/making/project.ts';
import { action, type Invocation } from '../../action.ts';
import { JSON_FLAG, wholeNumberUpTo } from '../../flags.ts';
import { note, print, printJson } from '../../terminal/output.ts';
import { createStatusLine, interruption } from '../../terminal/prompts.ts';

export function declareMine(tasks: Command): void {
  withMakingFlags(tasks.command('mine'))
    .description('make tasks from commits that changed both source and tests')
    .action(action(mineTasks));
}

function mineTasks(invocation: Invocation): Promise<number> {
  return makeTasks(minedCommits, invocation);
}

export function declareMutate(tasks: Command): void {
  withMakingFlags(tasks.command('mutate'))
    .description('make tasks by putting small faults in Python, JavaScript and TypeScript source')
    .option('--seed <text>', 'the same seed gives the same tasks', '1')
    .option('--combine <n>', 'faults in each task', wholeNumberUpTo(10), 1)
    .action(action(mutateTasks));
}

const MutateOptions = z.object({ seed: z.string(), combine: z.number() });

function mutateTasks(invocation: Invocation): Promise<number> {
  const { seed, combine } = MutateOptions.parse(invocation.options);
  return makeTasks(mutants(seed, combine), invocation);
}

const MakeOptions = RunnerChoice.extend({ count: z.number(), json: z.boolean().default(false) });

/** All that `tasks mine` and `tasks mutate` do, given where their candidates come from. */
export async function makeTasks(source: Source, { projectDir, options }: Invocation): Promise<number> {
  const { count, json, ...choice } = MakeOptions.parse(options);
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

function withMakingFlags(command: Command): Command {
  return withRunnerChoice(command)
    .option(
      '--count <n>',
      'how many tasks to have, counting those it made earlier',
      wholeNumberUpTo(1000),
      20,
    )
    .option(...JSON_FLAG);
}

export function withRunnerChoice(command: Command): Command {
  return command
    .addOption(new Option('--runner <name>', 'the test runner (default: as found)').choices(RUNNER_NAMES))
    .option(
      '--command <shell>',
      'a command that runs the test files "$@" and writes JUnit XML to "$JUNIT_XML"',
    );
}
