import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { getPriority } from 'node:os';
import { Duplex, type Readable, type Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { MEGABYTE } from './files.ts';

/**
 * Runs the command as the leader of a new process group, beside a watcher that waits on descriptor 3.
 * That pipe closes when we end it or when we die, even by kill -9. The watcher then ends the group, and
 * any process that left the group but still carries the tag in its environment.
 *
 * macOS hides the environment of Apple's own programs, and a stray may clear it. So the command also runs
 * one step nicer than we do, which its descendants inherit and cannot undo. A process is a stray too if it
 * has that very niceness, has no terminal and uses the command's folder. The folder alone would not do:
 * the user may have a shell or an editor in it. Zombies are passed over, since `lsof` is slow.
 * Usually the first listing shows neither a tag nor that niceness, and the second is saved.
 */
const GUARD = String.raw`
(
  trap '' TERM INT HUP PIPE
  read -r _ <&3
  kill -$CALIBRATE_SIGNAL 0
  tries=0
  while [ $tries -lt 15 ] && kill -0 $$; do sleep 0.1; tries=$((tries + 1)); done
  if [ -n "$CALIBRATE_SWEEP" ] && tagged=$(ps axeww -o pid= -o nice= -o state= -o command= |
    awk -v id="$0" -v mark="$CALIBRATE_SWEEP" '
      index($0, "CALIBRATE_TAG" "=" id) { print $1; any = 1 }
      $2 == mark && $3 !~ /^Z/ { any = 1 }
      END { exit !any }'); then
    kill -KILL $tagged
    marked=$(ps ax -o pid= -o nice= -o tty= -o state= |
      awk -v mark="$CALIBRATE_SWEEP" '$2 == mark && $3 ~ /^[?]/ && $4 !~ /^Z/ { printf "%s%s", comma, $1; comma = "," }')
    [ -z "$marked" ] || kill -KILL $(lsof -t -w -a -p "$marked" +D "$(pwd -P)")
  fi
  kill -KILL 0
) </dev/null >/dev/null 2>&1 &
path=$1
shift
[ -z "$CALIBRATE_SWEEP" ] || set -- "$(command -v nice)" -n 1 "$@"
unset CALIBRATE_SWEEP CALIBRATE_SIGNAL
export CALIBRATE_TAG="$0" PATH="$path"
exec "$@" 3<&-
`;

export interface GuardedOptions {
  cwd: string;
  /** The whole environment: nothing is inherited. */
  env: Record<string, string>;
  /** Set to false to skip the search for strays, unless `cwd` is a scratch folder of this command's own. */
  sweep?: boolean;
  /** Set to false to end the command with SIGKILL at once. */
  gently?: boolean;
  /** A descriptor, such as a lock's, that stays open for as long as the command lives. */
  holds?: number;
}

export interface GuardedProcess {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Settles when the command itself exits. The code is null after a signal. */
  exited: Promise<number | null>;
  interrupt(): void;
  /** Ends the command and all that it started. Always call it, even after `exited`. */
  end(): Promise<void>;
}

export function startGuarded(
  command: string[],
  { cwd, env, sweep = true, gently = true, holds }: GuardedOptions,
): GuardedProcess {
  const child = spawn('/bin/sh', ['-c', GUARD, randomUUID(), env['PATH'] ?? '', ...command], {
    cwd,
    env: {
      ...env,
      PATH: `/usr/bin:/bin:/usr/sbin:${env['PATH'] ?? ''}`,
      CALIBRATE_SWEEP: sweep ? String(getPriority() + 1) : '',
      CALIBRATE_SIGNAL: gently ? 'TERM' : 'KILL',
    },
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe', holds ?? 'ignore'],
  });
  child.on('error', () => {}); // One that did not start has no pid.
  const [stdin, stdout, stderr, lifeline] = child.pid === undefined ? [] : child.stdio;
  if (!stdin || !stdout || !stderr || !(lifeline instanceof Duplex))
    throw new Error(`Could not start ${command[0]} in ${cwd}`);
  stdin.on('error', () => {}); // A command may exit without reading its input.

  const exited = new Promise<number | null>((resolve) => child.once('exit', resolve));
  // The watcher holds the pipe's other end until its last act.
  const watcherGone = finished(lifeline.resume(), { writable: false }).catch(() => {});
  return {
    stdin,
    stdout,
    stderr,
    exited,
    interrupt: () => void child.kill('SIGINT'),
    async end() {
      lifeline.end();
      await watcherGone;
      child.kill('SIGKILL'); // In case the command ended its own watcher.
      await exited;
      await drain([stdout, stderr]);
    },
  };
}

/** Lets the last output arrive, without waiting on a stray that still holds a pipe. */
async function drain(streams: Readable[]): Promise<void> {
  const signal = AbortSignal.timeout(1000);
  await Promise.allSettled(streams.map((stream) => finished(stream.resume(), { signal, writable: false })));
  for (const stream of streams) stream.destroy();
}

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
