import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import which from 'which';
import { ExplainedError, messageOf } from '../../../core/errors.ts';
import { exportsOf } from '../../../core/text.ts';
import { runBounded, startGuarded, type BoundedOptions, type BoundedResult } from '../process.ts';
import { confine, type Access } from './confine.ts';
import type { Sandbox } from './folders.ts';

export type SandboxOptions = Omit<BoundedOptions, 'sweep'> & Partial<Access>;

/**
 * Runs a shell command with no network, the sandbox's secrets hidden and only `writable` open to change.
 * Throws if the sandbox did not start, since its exit code would read like that of a failed test.
 */
export function runSandboxed(
  command: string,
  sandbox: Sandbox,
  options: SandboxOptions,
): Promise<BoundedResult> {
  // Once printed it cannot be taken back, so the command cannot pass itself off as a broken sandbox.
  const started = randomUUID();
  return withConfined(`printf ${started}\n${command}`, sandbox, options, async (confined, outside) => {
    const result = await runBounded(confined, { ...options, ...outside });
    if (!result.stdout.startsWith(started)) throw brokenSandbox(result.stderr.trim().slice(0, 400));
    return { ...result, stdout: result.stdout.slice(started.length) };
  });
}

/** The same with this process's input and output, and no limit. Gives null if it was interrupted. */
export function runAtTerminal(
  command: string,
  sandbox: Sandbox,
  options: Omit<SandboxOptions, 'timeoutMs'> & { signal: AbortSignal },
): Promise<number | null> {
  return withConfined(command, sandbox, options, async (confined, outside) => {
    const child = startGuarded(confined, { cwd: options.cwd, ...outside });
    process.stdin.pipe(child.stdin);
    child.stdout.pipe(process.stdout);
    child.stderr.pipe(process.stderr);
    const status = await Promise.race([child.exited, once(options.signal, 'abort').then(() => null)]);
    process.stdin.destroy();
    await child.end();
    return status;
  });
}

async function withConfined<Result>(
  command: string,
  sandbox: Sandbox,
  {
    writable = [],
    readOnly = [],
    readable = [],
    hidden = [],
    localPorts = false,
    env,
  }: Partial<Access> & Pick<SandboxOptions, 'env'>,
  run: (confined: string[], outside: Pick<BoundedOptions, 'env' | 'sweep'>) => Promise<Result>,
): Promise<Result> {
  // A task's variables could change what a program outside the sandbox does. And on macOS the wrapper points TMPDIR elsewhere.
  const confined = await confinePatiently(exportsOf(env) + command, {
    localPorts,
    writable,
    readOnly,
    readable: [...sandbox.readable, ...readable],
    hidden: [...sandbox.hidden, ...hidden],
  }).catch((error: unknown) => {
    throw error instanceof ExplainedError ? error : brokenSandbox(messageOf(error));
  });
  try {
    // On Linux the sandbox's process namespace ends every stray.
    const outside = { env: { PATH: sandbox.path }, sweep: process.platform !== 'linux' };
    return await run(['/bin/sh', '-c', `exec ${confined.command}`], outside);
  } finally {
    confined.release();
  }
}

const SHELL_SEARCHES = 60;

/** The library looks for /bin/sh with `which`, and takes a search of over a second to mean that it is missing. */
async function confinePatiently(command: string, access: Access): ReturnType<typeof confine> {
  for (let search = 1; search <= SHELL_SEARCHES; search++) {
    try {
      return await confine(command, access);
    } catch (error) {
      if (!/^Shell .* not found/.test(messageOf(error))) throw error;
    }
    if (!which.sync('which', { nothrow: true })) {
      throw new ExplainedError({
        problem: "The grader's sandbox needs the program `which`, which is not on PATH.",
        remedy: 'Install it, or put /usr/bin on PATH.',
      });
    }
    await sleep(250);
  }
  throw new ExplainedError({
    problem: "This machine is too busy to start the grader's sandbox.",
    remedy: 'Run again when it is less busy. The trials are kept.',
  });
}

export function brokenSandbox(detail: string): ExplainedError {
  return new ExplainedError({
    problem: `The grader's sandbox does not work (${detail || 'it ended without a word'}).`,
    remedy:
      process.platform === 'linux'
        ? 'Check that bwrap may create user namespaces; Ubuntu 24.04 and later need an AppArmor profile for it.'
        : 'Run calibrate from an ordinary terminal: one sandbox cannot be started inside another.',
  });
}
