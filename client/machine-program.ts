import { Option, type Command } from 'commander';
import { lazily } from './action.ts';
import { EXPERIMENT, JSON_FLAG, machineList, milliseconds } from './flags.ts';

const MACHINE = [
  '--machine <name>',
  "this machine's name (default: the one last used, else the short host name)",
] as const;

export function addMachineCommands(program: Command): void {
  program.commandsGroup('Machines:');
  program
    .command('status')
    .description('show standing verdicts and their freshness, live runs and machines')
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/status.ts')));
  program
    .command('serve')
    .description('keep the embedded server, its UI and a worker alive')
    .option(...MACHINE)
    .action(lazily(() => import('./commands/serve.ts')));
  program
    .command('worker')
    .description('work for the server in TEMPORAL_ADDRESS')
    .option(...MACHINE)
    .action(lazily(() => import('./commands/worker.ts')));
  program
    .command('watch')
    .description('recalibrate after each client upgrade')
    .argument(...EXPERIMENT)
    .option('--on <machines>', 'the machines to watch (default: this one)', machineList)
    .addOption(
      new Option('--every <interval>', 'how often to probe, for free')
        .argParser(milliseconds)
        .default(3_600_000, '1h'),
    )
    .option('-y, --yes', 'agree to spend after each upgrade, within the weekly cap')
    .option('--stop', 'stop watching')
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/watch.ts')));
  program.commandsGroup('More:');
}
