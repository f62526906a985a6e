import { Command } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { addApplyCommand } from './apply-program.ts';
import { addAuditCommands } from './audit-program.ts';
import { addMachineCommands } from './machine-program.ts';
import { addProfileCommands } from './profile-program.ts';
import { addRunCommands } from './run-program.ts';
import { addTaskCommands } from './tasks-program.ts';
import { addUpkeepCommands } from './upkeep-program.ts';

export function createProgram(): Command {
  const program = new Command('calibrate')
    .description('Find out, with evidence, whether a cheaper Claude Code setting does your work as well.')
    .version(manifest.version)
    .option('-C, --directory <dir>', 'the project folder (default: the working directory)')
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();

  addRunCommands(program);
  addApplyCommand(program);
  addMachineCommands(program);
  addTaskCommands(program);
  addProfileCommands(program);
  addAuditCommands(program);
  addUpkeepCommands(program);
  return program;
}
