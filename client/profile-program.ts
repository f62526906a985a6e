import type { Command } from 'commander';
import { lazily } from './action.ts';

/** The commands that keep a style as a target and look for it in other arms. They spend nothing. */
export function addProfileCommands(program: Command): void {
  const profile = program
    .command('profile')
    .description("save an arm's style, and rank other arms by distance to it");
  profile
    .command('save')
    .description("save an arm's counts from a style run as profiles/NAME.json")
    .argument('<name>', 'what to call the profile')
    .argument('[run]', 'a run id, or part of one (default: the newest style run)')
    .option('--arm <arm>', 'the arm to save (default: the candidate)')
    .option('--force', 'replace a profile of that name')
    .option('--json', 'print one JSON object')
    .action(lazily(() => import('./commands/profile-save.ts')));
  profile
    .command('list')
    .description("show the project's profiles")
    .option('--json', 'print one JSON object')
    .action(lazily(() => import('./commands/profile-list.ts')));
  profile
    .command('rank')
    .description('rank arms by their distance to a profile, closest first')
    .argument('<name>', 'the profile')
    .argument('[run...]', "the runs whose arms to rank (default: all the project's style runs)")
    .option('--json', 'print one JSON object')
    .action(lazily(() => import('./commands/profile-rank.ts')));
}
