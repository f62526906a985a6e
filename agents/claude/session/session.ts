import type { Cause } from '../../../core/errors.ts';
import type { Cutoff } from '../../../core/run/ending.ts';
import { lineSplitter } from '../../../host/system/lines.ts';
import { startGuarded } from '../../../host/system/process.ts';
import { RENEWAL_MS } from '../../shared/login-lock.ts';
import { MAX_OUTPUT_BYTES } from '../../shared/raw-files.ts';
import { startWatchdog, type TimeLimits } from '../../shared/watchdog.ts';
import { waitForLogin } from '../account/login.ts';
import { isComplete, type Session } from './ending.ts';
import { SECRET_VARIABLES, type Invocation } from './environment.ts';
import { controlRequest, userMessage, type ClientEvent } from './events.ts';
import { COST_QUESTION, costIn, handshakeLines, NO_COST, QUESTIONS } from './handshake.ts';
import { StreamObserver } from './observer.ts';

/** How long a client gets to report its spend after SIGINT, or to exit after its result. */
const GRACE_MS = 1000;

export interface SessionOptions extends TimeLimits {
  messages: string[];
  /** The client is asked its cost after each reply. Its own flag for this would show the model a countdown. */
  maxCostUsd?: number;
  /** What is left of the run's cap, if that may not hold this session. */
  budgetUsd?: number | undefined;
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
export async function runSession(invocation: Invocation, options: SessionOptions) {
  const usesLogin = !SECRET_VARIABLES.some((name) => name in invocation.env);
  const leaveLogin = usesLogin ? await waitForLogin(options.signal) : undefined;
  try {
    options.signal?.throwIfAborted();
    return await converse(invocation, options, leaveLogin);
  } finally {
    leaveLogin?.(false);
  }
}

async function converse(
  { command, cwd, env, callbacks }: Invocation,
  options: SessionOptions,
  leaveLogin: ((answered: boolean) => void) | undefined,
): Promise<Session & { wallClockMs: number }> {
  const { messages, maxCostUsd, signal } = options;
  const observer = new StreamObserver();
  const session: Session = {
    observer,
    cutoff: null,
    refusals: [],
    stderr: '',
    messageCount: messages.length,
  };
  const child = startGuarded(command, { cwd, env, sweep: messages.length > 0 });

  let greeted = false;
  let closing = false;
  let failure: { error: unknown } | undefined;
  let giveUp = () => {};
  const graceOver = new Promise<void>((resolve) => (giveUp = resolve));
  const close = ({ interrupt = false } = {}) => {
    if (closing) return;
    closing = true;
    const mayBeRenewing = leaveLogin && !greeted;
    if (interrupt && !mayBeRenewing) child.interrupt();
    child.stdin.end();
    setTimeout(giveUp, mayBeRenewing ? RENEWAL_MS : GRACE_MS).unref();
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
    // The model has had its last word, and left something like a server running.
    const isAnswered = observer.results.length >= messages.length && observer.mayWake && !observer.working;
    if (cutoff === 'time' && isAnswered) return close();
    session.cutoff = cutoff;
    safely(() => options.onCutoff?.(cutoff));
    close({ interrupt: true });
  };
  const watchdog = startWatchdog(
    options,
    cwd,
    () => ({
      isCommandRunning: observer.toolsRunning > 0,
      awaitsCommand: observer.toolsRunning > 0 || (observer.mayWake && !observer.working),
      isApiAnswering: observer.apiAnswering,
    }),
    cut,
  );

  let sent = 0;
  const sendNext = () => {
    const message = messages[sent++];
    if (message === undefined) close();
    else if (!closing) child.stdin.write(userMessage(message));
  };
  const greet = () => {
    greeted = true;
    leaveLogin?.(true);
    const hidesCost =
      COST_QUESTION in observer.answers && costIn(observer.answers[COST_QUESTION]) === undefined;
    session.refusals = [...options.approve(observer.answers), ...(hidesCost ? [NO_COST] : [])];
    return session.refusals.length > 0 ? close() : sendNext();
  };
  let [spentUsd, dearestReplyUsd] = [0, 0];
  const keepCap = (event: ClientEvent, capUsd: number) => {
    const costUsd = costIn(observer.answers[COST_QUESTION]) ?? 0;
    [spentUsd, dearestReplyUsd] = [costUsd, Math.max(dearestReplyUsd, costUsd - spentUsd)];
    if (spentUsd >= capUsd) cut('cost');
    // Room for two replies, since the next may be on its way already.
    else if (spentUsd + 2 * dearestReplyUsd > (options.budgetUsd ?? Infinity)) cut('budget');
    if (endsReply(event) && !closing) child.stdin.write(controlRequest(COST_QUESTION));
  };

  let lastResultMs: number | undefined;
  const lines = lineSplitter((line) => {
    const answer = callbacks?.answer(line);
    if (answer && !closing) child.stdin.write(answer);
    const event = observer.observe(line);
    if (!event) return;
    const results = event.type === 'user' ? event.message.content : [];
    // What a command prints begins with its exit code, and may quote any error.
    if (
      results.some(
        ({ content = '', is_error }) => is_error && /^(?!Exit code).*\b(ENOSPC|EDQUOT)\b/s.test(content),
      )
    )
      cut('disk');
    const commandTimedOut = results.some(({ content = '' }) =>
      /Command (timed out|did not complete)/.test(content),
    );
    if (event.type !== 'control_response') watchdog.heard({ commandTimedOut });
    if (observer.usedOverage || observer.sandboxEnabled === false || observer.missingServer)
      close({ interrupt: true });
    options.onEvent?.(event, observer);
    if (event.type === 'result') lastResultMs = watchdog.awakeMs();
    if (sent > 0 && isComplete(observer, messages.length)) return close();
    if (maxCostUsd !== undefined) keepCap(event, maxCostUsd);
    if (!greeted && QUESTIONS.every((question) => question in observer.answers)) greet();
    else if (greeted && sent === observer.results.length && sent < messages.length) sendNext();
  });

  let bytes = 0;
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].on('data', (chunk: Buffer) =>
      safely(() => {
        if ((bytes += chunk.length) > MAX_OUTPUT_BYTES) return cut('output');
        options.record?.(stream, chunk);
        if (stream === 'stderr')
          return void (session.stderr = (session.stderr + chunk.toString()).slice(-4000));
        watchdog.check();
        lines.push(chunk);
      }),
    );
  }

  const interrupt = () => cut('interrupted');
  signal?.addEventListener('abort', interrupt);
  child.stdin.write(
    `${maxCostUsd === undefined ? '' : controlRequest(COST_QUESTION)}${handshakeLines(callbacks?.hooks)}`,
  );
  if (messages.length === 0) child.stdin.end();

  await Promise.race([child.exited, graceOver]);
  watchdog.stop();
  signal?.removeEventListener('abort', interrupt);
  await child.end();
  safely(() => lines.end());
  if (failure) throw failure.error;

  const cutoff = standingCutoff(session.cutoff, observer, messages.length);
  return { ...session, cutoff, wallClockMs: (cutoff ? undefined : lastResultMs) ?? watchdog.awakeMs() };
}

/** A subagent's replies come whole, without the events of a stream. */
function endsReply(event: ClientEvent): boolean {
  if (event.type === 'assistant') return Boolean(event.parent_tool_use_id);
  return event.type === 'stream_event' && event.event.type === 'message_stop';
}

/** A success that crossed with our stopping it was paid for, and stands. */
export function standingCutoff(
  cutoff: Cutoff | null,
  observer: StreamObserver,
  messageCount: number,
): Cutoff | null {
  const succeeded = observer.results[messageCount - 1]?.is_error === false && !observer.mayWake;
  return succeeded && ['interrupted', 'cost', 'budget'].includes(cutoff ?? '') ? null : cutoff;
}
