import { setTimeout as sleep } from 'node:timers/promises';
import { isComplete, type Cutoff, type Session } from '../../core/claude/ending.ts';
import { userMessage, type ClientEvent } from '../../core/claude/events.ts';
import { HANDSHAKE_LINES, QUESTIONS } from '../../core/claude/handshake.ts';
import { StreamObserver } from '../../core/claude/observer.ts';
import type { Cause } from '../../core/errors.ts';
import { MEGABYTE } from '../files.ts';
import { startGuarded } from '../process/guarded.ts';
import type { Invocation } from './invocation.ts';
import { lineSplitter } from './lines.ts';
import { startWatchdog, type TimeLimits } from './watchdog.ts';

export const MAX_OUTPUT_BYTES = 64 * MEGABYTE;
/** How long a client gets to report its spend after SIGINT, or to exit after its result. */
const GRACE_MS = 1000;

export interface SessionOptions extends TimeLimits {
  messages: string[];
  /** Sees the handshake's answers. If it finds any fault, no message is sent. */
  approve(answers: Record<string, unknown>): Cause[];
  /** Gets the output before it is acted on. */
  record?: (stream: 'stdout' | 'stderr', chunk: Buffer) => void;
  onEvent?: (event: ClientEvent, observer: StreamObserver) => void;
  /** Told before the client is interrupted. */
  onCutoff?: (cutoff: Cutoff) => void;
  signal?: AbortSignal | undefined;
}

/** Runs one client process to its end, and leaves no process behind. */
export async function runSession(
  { command, cwd, env }: Invocation,
  options: SessionOptions,
): Promise<Session & { wallClockMs: number }> {
  const { messages, signal } = options;
  signal?.throwIfAborted();
  const observer = new StreamObserver();
  const session: Session = {
    observer,
    cutoff: null,
    refusals: [],
    stderr: '',
    messageCount: messages.length,
  };
  const started = performance.now();
  const child = startGuarded(command, { cwd, env, sweep: messages.length > 0 });

  let closing = false;
  let failure: { error: unknown } | undefined;
  let giveUp = () => {};
  const graceOver = new Promise<void>((resolve) => (giveUp = resolve)).then(() =>
    sleep(GRACE_MS, undefined, { ref: false }),
  );
  const close = ({ interrupt = false } = {}) => {
    if (closing) return;
    closing = true;
    if (interrupt) child.interrupt();
    child.stdin.end();
    giveUp();
  };
  // A callback that fails, as on a full disk, must not leave the client spending.
  const safely = (work: () => void) => {
    try {
      work();
    } catch (error) {
      failure ??= { error };
      close({ interrupt: true });
    }
  };
  const cut = (cutoff: Cutoff) => {
    if (closing) return;
    session.cutoff = cutoff;
    safely(() => options.onCutoff?.(cutoff));
    close({ interrupt: true });
  };

  let sent = 0;
  const sendNext = () => {
    const message = messages[sent++];
    if (message === undefined) close();
    else if (!closing) child.stdin.write(userMessage(message));
  };
  const lines = lineSplitter((line) => {
    const event = observer.observe(line);
    if (!event) return;
    if (observer.usedOverage || observer.sandboxEnabled === false) close({ interrupt: true });
    options.onEvent?.(event, observer);
    if (event.type === 'result') return isComplete(observer, messages.length) ? close() : sendNext();
    if (sent > 0 || closing || !QUESTIONS.every((question) => question in observer.answers)) return;
    session.refusals = options.approve(observer.answers);
    return session.refusals.length > 0 ? close() : sendNext();
  });

  const watchdog = startWatchdog(options, observer, cut);
  let bytes = 0;
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].on('data', (chunk: Buffer) =>
      safely(() => {
        if ((bytes += chunk.length) > MAX_OUTPUT_BYTES) return cut('output');
        options.record?.(stream, chunk);
        if (stream === 'stderr')
          return void (session.stderr = (session.stderr + chunk.toString()).slice(-4000));
        lines.push(chunk);
        watchdog.heard();
      }),
    );
  }
  const interrupt = () => cut('interrupted');
  signal?.addEventListener('abort', interrupt);
  child.stdin.write(HANDSHAKE_LINES);
  if (messages.length === 0) child.stdin.end();

  await Promise.race([child.exited, graceOver]);
  const wallClockMs = performance.now() - started;
  watchdog.stop();
  signal?.removeEventListener('abort', interrupt);
  await child.end();
  safely(() => lines.end());
  if (failure) throw failure.error;
  return { ...session, cutoff: standingCutoff(session.cutoff, observer, messages.length), wallClockMs };
}

/** A success that crossed with an interruption was paid for, and stands. */
export function standingCutoff(
  cutoff: Cutoff | null,
  observer: StreamObserver,
  messageCount: number,
): Cutoff | null {
  const succeeded = observer.results[messageCount - 1]?.is_error === false;
  return succeeded && (cutoff === 'interrupted' || cutoff === 'sleep') ? null : cutoff;
}
