import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import * as z from 'zod';
import { EXIT, messageOf } from '../../core/errors.ts';
import { decideFile, type Decision } from '../../core/evidence/decide-file.ts';
import { oneLine } from '../../core/printable.ts';
import { MEGABYTE, readUserText } from '../../host/system/files.ts';
import { resultsDir } from '../../host/system/results.ts';
import { action, type Invocation } from '../action.ts';
import { JSON_FLAG } from '../flags.ts';
import { note, print, printJson } from '../terminal/output.ts';

export function declare(command: Command): void {
  command
    .argument('[file]', "default: the newest run's results.json")
    .option(...JSON_FLAG)
    .action(action(decide));
}

const Options = z.object({ json: z.boolean().default(false) });
const MAX_RESULTS_BYTES = 64 * MEGABYTE;

function decide({ projectDir, args, options }: Invocation): number {
  const { json } = Options.parse(options);
  const show = ({ decision, reasons }: Decision) => {
    for (const reason of reasons) note(oneLine(reason));
    if (json) printJson({ decision, reasons });
    else print(decision);
  };
  // Before any run of ours, results/ may hold what benchmark.py left.
  const folder = existsSync(resultsDir(projectDir)) ? resultsDir(projectDir) : 'results';
  const path = resolve(projectDir, args[0] ?? join(folder, 'results.json'));

  let file: unknown;
  try {
    file = JSON.parse(readUserText(path, MAX_RESULTS_BYTES));
  } catch (error) {
    const unreadable =
      error instanceof SyntaxError
        ? `${path} is not JSON (${error.message}). Check that it was not cut short.`
        : messageOf(error);
    const reason = existsSync(path)
      ? unreadable
      : `There is no ${path}. Run \`calibrate run\` first, or name a results file.`;
    show({ decision: 'KEEP_HIGH', reasons: [reason] });
    return EXIT.failed;
  }
  show(decideFile(file, path));
  return EXIT.ok;
}
