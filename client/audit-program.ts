import { Option, type Command } from 'commander';
import { lazily } from './action.ts';
import { machineList, milliseconds } from './flags.ts';

export function addAuditCommands(program: Command): void {
  program
    .command('audit')
    .description('measure where tokens go: transcripts, hooks and context; read-only, with no model call')
    .option('--since <day>', 'the first day to count, as YYYY-MM-DD in local time')
    .option('--until <day>', 'the last day to count')
    .option('--on <machines>', 'add up the totals of these machines, such as imac,macbook', machineList)
    .addOption(
      new Option('--wait <time>', 'with --on: how long a machine may stay silent')
        .argParser(milliseconds)
        .default(120_000, '2m'),
    )
    .option('--claims <file>', 'check the figures and file names that a YAML file asserts')
    .option('--against <audit>', 'show before and after, from the saved output of `audit --json`')
    .addOption(
      new Option(
        '--trim-skills',
        'print a patch that shortens long skill descriptions, in place of the report',
      ).conflicts(['on', 'claims', 'against', 'format', 'output']),
    )
    .addOption(
      new Option('-f, --format <format>', 'default: by the output file, else md').choices([
        'md',
        'markdown',
        'html',
        'json',
      ]),
    )
    .option('-o, --output <file>', 'write to a file')
    .option('--json', 'the same as --format json')
    .action(lazily(() => import('./commands/audit.ts')));

  program
    .command('stop-gate')
    .description('a Stop hook that runs a chain of Stop hooks under one budget of blocks')
    .requiredOption('--gate <command>', 'a Stop hook to run; repeat for each', (gate, gates?: string[]) => [
      ...(gates ?? []),
      gate,
    ])
    .option('--budget <blocks>', 'how many stops may be blocked for each user message', '3')
    .option('--timeout <seconds>', 'how long each gate may take', '60')
    .action(lazily(() => import('./commands/stop-gate.ts')));
}

/**
 * Claude Code takes a Stop hook's exit 2 as a block, and would send the model back to work on our usage
 * message at every stop. So whatever looks like a stop-gate entry, however mistyped, must not end with it.
 */
export function looksLikeStopGate(words: string[]): boolean {
  return words.some((word) => /^(?:-*stop.?gates?|--gates?(?:=.*)?)$/is.test(word));
}
