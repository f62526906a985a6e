import { realpathSync, statSync } from 'node:fs';
import { Command } from 'commander';
import { InputError } from '../core/errors.ts';

/** One call of a command. `options` is as typed: each command parses its own. */
export interface Invocation {
  projectDir: string;
  args: string[];
  options: unknown;
  /** Another command has called it, and will say what comes next. */
  isStep: boolean;
}

/** Returns the exit code. */
export type Handler = (invocation: Invocation) => number | Promise<number>;

export function action(handle: Handler) {
  return async function (this: Command): Promise<void> {
    const options = this.optsWithGlobals<{ directory?: string; isStep?: true }>();
    const projectDir = projectFolder(options.directory ?? '.');
    process.exitCode = await handle({
      projectDir,
      args: this.args,
      options,
      isStep: options.isStep ?? false,
    });
  };
}

/** Runs a command as a step of another, with the defaults that it has when typed. Gives its exit code. */
export async function runStep(
  declare: (command: Command) => void,
  projectDir: string,
  ...words: string[]
): Promise<number> {
  const command = new Command().setOptionValue('directory', projectDir).setOptionValue('isStep', true);
  declare(command);
  await command.parseAsync(words, { from: 'user' });
  return Number(process.exitCode);
}

function projectFolder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(path);
  throw new InputError({ problem: `${path} is not a folder.`, remedy: 'Give -C the project folder.' });
}
