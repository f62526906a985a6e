import { CommanderError } from 'commander';
import { EXIT } from '../core/errors.ts';
import { looksLikeStopGate } from './audit-program.ts';
import { reportFailure } from './failure.ts';
import { createProgram } from './program.ts';

// A closed pipe, as in `calibrate report | head`, must not end a run.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  else process.exitCode = reportFailure(error, process.argv.includes('--json'));
}
if (process.exitCode === EXIT.usage && looksLikeStopGate(process.argv)) process.exitCode = EXIT.failed;

// A connection to a server that is away would keep the process alive. The timer itself does not.
process.stdout.write('', () => setTimeout(() => process.exit(), 250).unref());
