import { MEGABYTE } from '../files.ts';
import { startGuarded, type GuardedOptions } from './guarded.ts';

const TICK_MS = 50;

export interface BoundedOptions extends GuardedOptions {
  timeoutMs: number;
  maxOutputBytes?: number;
  input?: string;
  signal?: AbortSignal | undefined;
}

export interface BoundedResult {
  /** Null when the command did not end by itself. */
  exitCode: number | null;
  limitReached: 'time' | 'output' | null;
  stdout: string;
  stderr: string;
}

/** Runs a command to its end within limits of time and output, and leaves no process behind. */
export async function runBounded(command: string[], options: BoundedOptions): Promise<BoundedResult> {
  const { timeoutMs, maxOutputBytes = 8 * MEGABYTE, input = '', signal } = options;
  signal?.throwIfAborted();
  const child = startGuarded(command, options);
  const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  let limitReached: BoundedResult['limitReached'] = null;
  let bytes = 0;
  let stop = () => {};
  const stopped = new Promise<null>((resolve) => (stop = () => resolve(null)));
  const reach = (limit: 'time' | 'output') => {
    limitReached ??= limit;
    stop();
  };

  for (const name of ['stdout', 'stderr'] as const) {
    child[name].on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > maxOutputBytes) reach('output');
      else output[name].push(chunk);
    });
  }
  // Ticks are counted, not the clock: a laptop that slept through a grading would otherwise fail the trial.
  let awakeMs = 0;
  const timer = setInterval(() => (awakeMs += TICK_MS) >= timeoutMs && reach('time'), TICK_MS);
  signal?.addEventListener('abort', stop);
  child.stdin.end(input);

  const exitCode = await Promise.race([child.exited, stopped]);
  clearInterval(timer);
  signal?.removeEventListener('abort', stop);
  await child.end();
  signal?.throwIfAborted();
  return {
    exitCode,
    limitReached,
    stdout: Buffer.concat(output.stdout).toString(),
    stderr: Buffer.concat(output.stderr).toString(),
  };
}
