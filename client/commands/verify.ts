import type { Command } from 'commander';
import * as z from 'zod';
import { loadAgents } from '../../agents/index.ts';
import { EXIT } from '../../core/errors.ts';
import { oneLine } from '../../core/printable.ts';
import { plural } from '../../core/text.ts';
import { findRun } from '../../host/run/list.ts';
import { resultsOf, verifyRun } from '../../host/run/verify.ts';
import { action, type Invocation } from '../action.ts';
import { JSON_FLAG, RUN } from '../flags.ts';
import { note, print, printJson } from '../terminal/output.ts';
import { createStatusLine } from '../terminal/prompts.ts';

export function declare(command: Command): void {
  command
    .argument(...RUN)
    .option('--no-regrade', 'do not run the tests again')
    .option(...JSON_FLAG)
    .action(action(verify));
}

const Options = z.object({ json: z.boolean().default(false), regrade: z.boolean() });

async function verify({ projectDir, args, options }: Invocation): Promise<number> {
  const { json, regrade } = Options.parse(options);
  const run = findRun(projectDir, args[0]);
  const results = resultsOf(run);
  const status = createStatusLine();
  const { decision, reasons, faults } = await verifyRun(await loadAgents(), run, results, regrade, (label) =>
    status.show(`Verifying ${run.id}`, label),
  );
  status.clear();

  const verified = faults.length === 0;
  const checked = `${plural(Object.keys(results.files).length, 'file')} unchanged; ${plural(results.trials.length, 'trial')} read again from raw output${regrade ? ' and graded again' : ''}.`;
  for (const line of verified
    ? [checked, ...reasons]
    : [
        ...faults,
        ...reasons,
        'This evidence cannot be trusted. Restore the files, or run the experiment again.',
      ])
    note(oneLine(line));
  if (json) printJson({ run_id: run.id, decision, verified, faults, reasons, rehearsal: results.rehearsal });
  else print(`${decision}${results.rehearsal ? ' (REHEARSAL)' : ''}`);
  return verified ? EXIT.ok : EXIT.noValidEvidence;
}
