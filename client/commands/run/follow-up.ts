import { Option, type Command } from 'commander';
import * as z from 'zod';
import { asCanary, asExtension } from '../../../host/machine/standing.ts';
import type { RunOptions } from '../../../host/run/open.ts';

const Options = z.object({ extend: z.boolean().default(false), canary: z.boolean().default(false) });

/** The options as `--extend` or `--canary` changes it. */
export function withFollowUp(runOptions: RunOptions, options: unknown): RunOptions {
  const { extend, canary } = Options.parse(options);
  if (extend) return asExtension(runOptions);
  return canary ? asCanary(runOptions) : runOptions;
}

export const withFollowUpFlags = (command: Command) =>
  command
    .addOption(
      new Option('--extend', 'add pairs to the last study, which ended undecided').conflicts('canary'),
    )
    .option('--canary', "check a study's verdict on the present client and set-up, in 4 to 8 trials");
