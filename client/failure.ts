import { describeCause, EXIT, explain } from '../core/errors.ts';
import { hanging } from '../core/text.ts';
import { note, printJson } from './output.ts';

/** Says what went wrong and what to do next, and gives the exit code. */
export function reportFailure(error: unknown, asJson: boolean): number {
  if (error instanceof Error && error.name === 'AbortError') return EXIT.interrupted;
  const { causes, exitCode } = explain(error);
  for (const cause of causes) note(`calibrate: ${hanging(describeCause(cause))}`);
  if (process.env['CALIBRATE_DEBUG']) console.error(error);
  if (asJson) printJson({ error: causes });
  return exitCode;
}
