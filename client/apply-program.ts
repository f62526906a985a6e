import type { Command } from 'commander';
import { lazily } from './action.ts';

export function addApplyCommand(program: Command): void {
  program
    .command('apply')
    .helpGroup('Calibrate:')
    .description("put a study's verdict into this project's local Claude Code settings, or your CLAUDE.md")
    .argument('[experiment]', 'default: the one whose study has approved a candidate')
    .option('--user', 'change your settings for all projects instead')
    .option('--undo', 'reverse the last change that this command made there')
    .option('-y, --yes', 'write without asking')
    .option('--json', 'print one JSON object and nothing else')
    .action(lazily(() => import('./commands/apply.ts')));
}
