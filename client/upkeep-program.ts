import { Option, type Command } from 'commander';
import { lazily } from './action.ts';

const JSON_FLAG = ['--json', 'print one JSON object and nothing else'] as const;

/** The commands that look after a machine. */
export function addUpkeepCommands(program: Command): void {
  program.commandsGroup('Upkeep:');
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
