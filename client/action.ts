import { realpathSync, statSync } from 'node:fs';
import type { Command } from 'commander';
import { InputError } from '../core/errors.ts';

/** One call of a command. `options` is as typed: each command parses its own. */
export interface Invocation {
  projectDir: string;
  args: string[];
  options: unknown;
}

/** Returns the exit code. */
export type Handler = (invocation: Invocation) => number | Promise<number>;

export function action(handle: Handler) {
  return async function (this: Command): Promise<void> {
    const options = this.optsWithGlobals<{ directory?: string }>();
    const projectDir = projectFolder(options.directory ?? '.');
    process.exitCode = await handle({ projectDir, args: this.args, options });
  };
}

function projectFolder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(path);
  throw new InputError({ problem: `${path} is not a folder.`, remedy: 'Give -C the project folder.' });
}
