import { InvalidArgumentError, Option, type Command } from 'commander';
import { lazily } from './action.ts';
import { JSON_FLAG } from './flags.ts';

/** The commands that look after a machine. */
export function addUpkeepCommands(program: Command): void {
  program.commandsGroup('Upkeep:');
  const service = program
    .command('service')
    .description('keep `serve` or `worker` alive under launchd or systemd');
  service
    .command('install')
    .description('run `serve` from every login, or `worker` with --via or TEMPORAL_ADDRESS')
    .option('--machine <name>', "this machine's name (default: the one last used, else the short host name)")
    .option('--via <user@host>', "join that machine's server through an SSH tunnel, kept up across sleep")
    .option('--server-port <port>', "the server's port on that machine (default: 7233)", port)
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/service-install.ts')));
  service
    .command('status')
    .description('say whether the service runs, and saw the login and the project when it started')
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/service-status.ts')));
  service
    .command('uninstall')
    .description('stop the service and its tunnel, and remove them')
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/service-uninstall.ts')));
  program
    .command('changes')
    .description('show what a client upgrade changed in what is sent to the model, for free')
    .argument('[experiment]', 'whose model to look at (default: quick)')
    .option('--from <client>', 'a recorded version or an executable (default: the version before)')
    .option('--to <client>', 'likewise (default: your client)')
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/changes.ts')));
  program
    .command('clean')
    .description('remove caches, unused client copies and stale workspaces')
    .option('--all', "also this machine's schedules, services and downloaded tools")
    .addOption(
      new Option('--evidence <run...>', 'instead, remove the runs with these whole ids').conflicts('all'),
    )
    .option('--dry-run', 'only say what would be removed')
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/clean.ts')));
}

function port(text: string): number {
  const value = Number(text);
  if (Number.isInteger(value) && value >= 1 && value <= 65_535) return value;
  throw new InvalidArgumentError('Give a port number from 1 to 65535.');
}
