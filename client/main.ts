import { CommanderError } from 'commander';
import { EXIT } from '../core/errors.ts';
import { CodeReplaced } from '../host/system/installation.ts';
import { createProgram } from './program.ts';
import { endWithParent, restart } from './restart.ts';
import { reportFailure } from './terminal/output.ts';

// A closed pipe, as in `calibrate report | head`, must not end a run.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

export async function main(): Promise<void> {
  endWithParent();
  try {
    await (await createProgram(process.argv)).parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    else if (error instanceof CodeReplaced) process.exitCode = await restart();
    else process.exitCode = reportFailure(error, process.argv.includes('--json'));
  }
  if (process.exitCode === EXIT.usage && looksLikeStopGate(process.argv)) process.exitCode = EXIT.failed;

  // A connection to a server that is away would keep the process alive. The timer itself does not.
  process.stdout.write('', () => setTimeout(() => process.exit(), 250).unref());
}

/**
 * Claude Code takes a Stop hook's exit 2 as a block, and would send the model back to work on our usage
 * message at every stop. So whatever looks like a stop-gate entry, however mistyped, must not end with it.
 */
function looksLikeStopGate(words: string[]): boolean {
  return words.some((word) => /^(?:-*stop.?gates?|--gates?(?:=.*)?)$/is.test(word));
}
