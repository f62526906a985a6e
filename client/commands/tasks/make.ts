import { join } from 'node:path';
import { Option, type Command } from 'commander';
import * as z from 'zod';

import { loadAgents, offerAttestation } from '../../../agents/index.ts';
import { describeCause, EXIT } from '../../../core/errors.ts';
import { AGENT_NAMES } from '../../../core/experiment/agents.ts';
import { hanging, oneLine } from '../../../core/printable.ts';
import { TASKS_FOR_A_STUDY } from '../../../core/rules/suite.ts';
import { REASONS, type Reason } from '../../../core/tasks/making/drops.ts';
import { RUNNER_NAMES } from '../../../core/tasks/runner-names.ts';
import { dollars, duration, plural } from '../../../core/text.ts';
import { taskFoldersIn } from '../../../host/tasks/definition.ts';
import { protectTypedPrompts } from '../../../host/tasks/find.ts';
import { makeTasks, type Source, type Tally } from '../../../host/tasks/making/make.ts';
import { minedCommits } from '../../../host/tasks/making/mine.ts';
import { mutants } from '../../../host/tasks/making/mutate.ts';
import { openProject, RunnerChoice } from '../../../host/tasks/making/project.ts';
import { action, type Invocation } from '../../action.ts';
import { JSON_FLAG, wholeNumberUpTo } from '../../flags.ts';
import { note, print, printJson } from '../../terminal/output.ts';
import { confirm, createStatusLine, interruption } from '../../terminal/prompts.ts';
import { notePrivate } from './share.ts';

const MineOptions = z.object({
  prompt: z.enum(['request', 'failing-tests']),
  sessions: z.boolean(),
  writeRequests: z.boolean().default(false),
  agent: z.enum(AGENT_NAMES).optional(),
  yes: z.boolean().default(false),
  count: z.number(),
});

export function declareMine(tasks: Command): void {
  withMakingFlags(tasks.command('mine'), 50)
    .description('make tasks from commits that changed both source and tests')
    .addOption(
      new Option(
        '--prompt <kind>',
        'request: what you typed, else the commit message, else the failing tests',
      )
        .choices(MineOptions.shape.prompt.options)
        .default('request'),
    )
    .option('--no-sessions', 'leave your Claude Code transcripts unread')
    .option(
      '--write-requests',
      'have your agent write the request where a message says too little, on your allowance',
    )
    .addOption(new Option('--agent <name>', 'the agent that writes them').choices(AGENT_NAMES))
    .option('--yes', 'agree to that without being asked')
    .action(action(mineTasks));
}

async function mineTasks(invocation: Invocation): Promise<number> {
  const { prompt, sessions, writeRequests, agent, yes, count } = MineOptions.parse(invocation.options);
  const agents = await loadAgents();
  const findRequests = sessions && agents.all.find((each) => each.findRequests)?.findRequests;
  const options = { onlyFailingTests: prompt === 'failing-tests', ...(findRequests && { findRequests }) };
  if (!writeRequests || options.onlyFailingTests) return makeAndReport(minedCommits(options), invocation);

  const { openRequestWriter, REQUEST_LIMITS } = await import('../../../host/run/written-requests.ts');
  await offerAttestation(invocation.projectDir, [{ agent }]);
  const { model, write, spent } = await openRequestWriter(agents.of({ agent }), invocation.projectDir, count);
  const cap = dollars(REQUEST_LIMITS.max_trial_cost_usd);
  const question = `Send up to ${plural(count, 'commit')} to ${model} on your allowance, each stopped at ${cap} of list price?`;
  if (!yes && !(await confirm(question))) return EXIT.failed;
  try {
    return await makeAndReport(minedCommits({ ...options, writeRequest: write }), invocation);
  } finally {
    note(`${model} wrote ${plural(spent.calls, 'request')}, worth ${dollars(spent.usd)} at list price.`);
  }
}

export function declareMutate(tasks: Command): void {
  withMakingFlags(tasks.command('mutate'), TASKS_FOR_A_STUDY)
    .description('make tasks by putting small faults in Python, JavaScript and TypeScript source')
    .option('--seed <text>', 'the same seed gives the same tasks', '1')
    .option('--combine <n>', 'faults in each task', wholeNumberUpTo(10), 1)
    .action(action(mutateTasks));
}

const MutateOptions = z.object({ seed: z.string(), combine: z.number() });

function mutateTasks(invocation: Invocation): Promise<number> {
  const { seed, combine } = MutateOptions.parse(invocation.options);
  return makeAndReport(mutants(seed, combine), invocation);
}

const MakeOptions = RunnerChoice.extend({ count: z.number(), json: z.boolean().default(false) });

/** All that `tasks mine` and `tasks mutate` do, given where their candidates come from. */
async function makeAndReport(source: Source, { projectDir, options, isStep }: Invocation): Promise<number> {
  const { count, json, ...choice } = MakeOptions.parse(options);
  const project = await openProject(projectDir, choice);
  await protectTypedPrompts(projectDir);
  source.check(project);

  const began = performance.now();
  const status = createStatusLine();
  const tally = await makeTasks(
    source,
    project,
    { projectDir, count, signal: interruption() },
    {
      tell: (line) => status.show(line),
      warn(cause) {
        status.clear();
        note(hanging(describeCause(cause)));
      },
      made(name, subject) {
        status.clear();
        if (!json) print(`tasks/${name}  ${oneLine(subject)}`);
      },
      progress(sofar) {
        const secondsEach = (performance.now() - began) / 1000 / sofar.made.length;
        // The candidates may run out sooner.
        const left =
          sofar.made.length < 3 ? '' : `, up to ${duration(secondsEach * (count - kept(sofar)))} left`;
        status.show(
          `${kept(sofar)} of ${plural(count, 'task')} proved`,
          `${droppedCount(sofar)} dropped${left}`,
        );
      },
    },
  ).finally(() => status.clear());

  const seconds = Math.round((performance.now() - began) / 1000);
  if (json) printJson({ ...tally, seconds });
  else for (const line of summary(tally, seconds)) print(line);
  notePrivate(tally.from_sessions);
  if (tally.interrupted) {
    note('Interrupted. The proved tasks are kept, and the same command goes on from them.');
    return EXIT.interrupted;
  }
  if (tally.stopped_by)
    note(
      `The search stopped early, since again and again ${tally.stopped_by}. The same command goes on past those candidates.`,
    );
  else if (kept(tally) < count && !isStep) note(source.whenExhausted);
  if (kept(tally) === 0) return EXIT.failed;
  if (!isStep) note(nextStep(taskFoldersIn(join(projectDir, 'tasks')).length));
  return EXIT.ok;
}

function nextStep(tasks: number): string {
  return tasks < TASKS_FOR_A_STUDY
    ? `This project has ${plural(tasks, 'task')}, and a study needs ${TASKS_FOR_A_STUDY}. Next: \`calibrate tasks mutate --count ${TASKS_FOR_A_STUDY}\` makes more, and \`calibrate run ladder --rehearse\` tries these at no cost.`
    : 'Next: `calibrate run mine --rehearse` tries them at no cost. If there is no such experiment yet, `calibrate init` writes it.';
}

function summary(tally: Tally, seconds: number): string[] {
  const { made, existing, dropped, errors, logs, flaky } = tally;
  const earlier = existing.length > 0 ? `, beside ${existing.length} made earlier` : '';
  const reasons = (Object.entries(dropped) as [Reason, number][]).sort(([, a], [, b]) => b - a);
  return [
    `Proved ${plural(made.length, 'task')} in ${duration(seconds)}${earlier}.`,
    ...(reasons.length > 0 ? [`Dropped ${plural(droppedCount(tally), 'candidate')}:`] : []),
    ...reasons.flatMap(([reason, count]) => [
      `${String(count).padStart(5)}  ${reason}${REASONS[reason] && `. ${REASONS[reason]}`}`,
      ...(errors[reason] ? [`         ${oneLine(errors[reason].split('\n', 1).join(''))}`] : []),
    ]),
    ...(reasons.length > 0 ? [`Each is logged in ${logs}`] : []),
    ...(flaky.length > 0 ? [`Left out ${plural(flaky.length, 'flaky test')}:`] : []),
    ...flaky.map((id) => `       ${id}`),
  ];
}

const kept = ({ made, existing }: Tally) => made.length + existing.length;
const droppedCount = ({ dropped }: Tally) => Object.values(dropped).reduce((sum, count) => sum + count, 0);

function withMakingFlags(command: Command, count: number): Command {
  return withRunnerChoice(command)
    .option(
      '--count <n>',
      'how many tasks to have, counting those it made earlier',
      wholeNumberUpTo(1000),
      count,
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
