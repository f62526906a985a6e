import { Option, type Command } from 'commander';
import { lazily } from './action.ts';
import { EXPERIMENT, JSON_FLAG, machineList, milliseconds, percent } from './flags.ts';

const RUN = ['[run]', 'a run id, or a unique part of one (default: the newest)'] as const;

const extendOption = () =>
  new Option('--extend', 'add pairs to the last study, which ended undecided').conflicts('canary');
const canaryOption = () =>
  new Option('--canary', "check a study's verdict on the present client, in 4 to 8 trials");

export function addRunCommands(program: Command): void {
  program.commandsGroup('Calibrate:');
  program
    .command('run')
    .description('run an experiment, or resume its unfinished run')
    .argument(...EXPERIMENT)
    .option('--rehearse', 'use a scripted model: free, and needs no account')
    .option('-y, --yes', 'agree to spend more than one pair')
    .addOption(
      new Option('--on <machines>', 'ask these machines, such as imac,macbook')
        .argParser(machineList)
        .conflicts(['extend', 'canary', 'reserve', 'creditsEnabled', 'creditsOff']),
    )
    .addOption(
      new Option('--wait <time>', 'with --on: how long a machine may stay silent')
        .argParser(milliseconds)
        .default(120_000, '2m'),
    )
    .option('--detach', "leave the run to this machine's worker")
    .addOption(extendOption())
    .addOption(canaryOption())
    .option('--reserve <percent>', 'start no trial while a plan window is fuller than this', percent)
    .addOption(
      new Option('--credits-enabled', 'go on though usage credits are on; this is recorded').conflicts(
        'creditsOff',
      ),
    )
    .option('--credits-off', 'say that you have turned usage credits off since they were seen on')
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/run.ts')));
  program
    .command('prepare')
    .description('pass every gate before the first model call, and estimate the cost')
    .argument(...EXPERIMENT)
    .addOption(extendOption())
    .addOption(canaryOption())
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/prepare.ts')));
  program
    .command('cancel')
    .description('give up an unfinished run')
    .argument('[run]', 'a run id or an experiment (default: the one unfinished run)')
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/cancel.ts')));
  program
    .command('attest')
    .description('record that your subscription covers the calls')
    .option('--plan <tier>', 'Max, or a premium seat on a Team or seat-based Enterprise plan')
    .option('--included', 'Fable is included in the subscription')
    .option('--credits-off', 'usage credits are turned off')
    .option('--subscription-login', 'Claude Code is signed in with that subscription')
    .option('--evidence <text>', 'what Settings > Usage showed')
    .option('--checked-at <date>', 'when you looked (default: today)')
    .option('--token-stdin', 'instead, store a token from `claude setup-token`, read from standard input')
    .action(lazily(() => import('./commands/attest.ts')));
  program
    .command('doctor')
    .description('check this machine, with a remedy for each fault')
    .argument(...EXPERIMENT)
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/doctor.ts')));

  program.commandsGroup('Evidence:');
  program
    .command('history')
    .description('list past runs')
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/history.ts')));
  program
    .command('report')
    .description('print a run as Markdown, HTML, CSV or JSON')
    .argument(...RUN)
    .addOption(
      new Option('-f, --format <format>', 'default: by the output file, else md').choices([
        'md',
        'markdown',
        'html',
        'csv',
        'json',
      ]),
    )
    .option('-o, --output <file>', 'write to a file')
    .option('--json', 'the same as --format json')
    .action(lazily(() => import('./commands/report.ts')));
  program
    .command('decide')
    .description('give the verdict that a results file supports')
    .argument('[file]', 'default: results/results.json')
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/decide.ts')));
  program
    .command('verify')
    .description('work a verdict out again from raw output, edits and hashes')
    .argument(...RUN)
    .option('--no-regrade', 'do not run the tests again')
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/verify.ts')));
  program.commandsGroup('More:');
}
