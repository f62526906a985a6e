import { describeCause, type Cause } from '../errors.ts';
import type { Report } from './document.ts';
import { METERED_NOTICE } from './money.ts';

export function spendingNote(attempted: boolean, metered = false): string {
  if (attempted && metered)
    return `No further model call was started. Finished trials are kept, and the next \`calibrate run\` with --metered resumes. ${METERED_NOTICE}`;
  return attempted
    ? 'No further model call was started. Finished trials are kept, and the next `calibrate run` resumes.'
    : 'No model call was started.';
}

export function parkedReport(
  run: { run_id: string; rehearsal: boolean; metered?: true | undefined },
  causes: Cause[],
  attempted: boolean,
): Report {
  // Messages mark commands with backticks, which become code.
  const spans = (text: string) =>
    text.split('`').map((piece, index) => (index % 2 ? { code: piece } : piece));
  return {
    title: `PARKED: ${run.run_id}${run.rehearsal ? ' (REHEARSAL)' : ''}`,
    blocks: [
      { paragraph: spans(spendingNote(attempted, run.metered)) },
      { list: causes.map((cause) => spans(describeCause(cause))) },
    ],
  };
}
