import { once } from 'node:events';
import { ExplainedError } from '../../../core/errors.ts';
import { lineSplitter } from '../../../host/system/lines.ts';
import { startGuarded } from '../../../host/system/process.ts';
import type { Invocation } from '../session/environment.ts';
import { controlRequest, userMessage } from '../session/events.ts';
import { StreamObserver } from '../session/observer.ts';
import { inOrder, startScriptedApi, type ApiRequest, type Script } from './scripted-api.ts';

const PATIENCE_MS = 120_000;

/** Asked before any message. In its short form the account of the context makes no request. */
const QUESTIONS = { initialize: {}, get_settings: {}, get_context_usage: { detail: 'summary' } };

export interface FreeLaunch {
  /** By question. */
  answers: Record<string, unknown>;
  /** The event in which the client names its plugins, servers and folders. */
  opening: unknown;
  /** One for each message. */
  results: unknown[];
  firstRequest: ApiRequest['body'];
}

export interface FreeLaunchOptions {
  messages?: string[];
  script?: Script;
  /** Throws to keep any message from being sent. */
  approve?: (answers: Record<string, unknown>, apiUrl: string) => void;
  signal?: AbortSignal | undefined;
}

/** Starts the client against a scripted API, to see what it loads and sends. No model is called. */
export async function launchForFree(
  invoke: (apiUrl: string) => Invocation,
  {
    messages = ['Are you ready?'],
    script = inOrder([{ text: 'Ready.' }]),
    approve,
    signal,
  }: FreeLaunchOptions = {},
): Promise<FreeLaunch> {
  const api = await startScriptedApi(script);
  const observer = new StreamObserver();
  const results: unknown[] = [];
  let opening: unknown;
  let stderr = '';
  try {
    const { command, cwd, env } = invoke(api.url);
    // The folder may be the user's own, where no stray is to be looked for.
    const child = startGuarded(command, { cwd, env, sweep: false });
    let heard = () => {};
    const lines = lineSplitter((line) => {
      const event = observer.observe(line);
      if (event?.type === 'system' && event.subtype === 'init') opening ??= JSON.parse(line);
      if (event?.type === 'result') results.push(JSON.parse(line));
      heard();
    });
    child.stdout.on('data', (chunk: Buffer) => lines.push(chunk));
    child.stderr.on('data', (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-300)));
    const stop = AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(signal ? [signal] : [])]);
    const over = Promise.race([child.exited, once(stop, 'abort')]).then(() => false);
    const until = (isDone: () => boolean) =>
      Promise.race([over, new Promise<true>((resolve) => (heard = () => isDone() && resolve(true)))]);
    try {
      for (const [subtype, more] of Object.entries(QUESTIONS))
        child.stdin.write(controlRequest(subtype, more));
      let goesOn = await until(() =>
        Object.keys(QUESTIONS).every((question) => question in observer.answers),
      );
      if (goesOn) approve?.(observer.answers, api.url);
      for (const [index, message] of messages.entries()) {
        if (!goesOn) break;
        child.stdin.write(userMessage(message));
        goesOn = await until(() => results.length > index);
      }
    } finally {
      await child.end();
    }
  } finally {
    await api.close();
  }
  signal?.throwIfAborted();
  const [first] = api.requests;
  if (first) return { answers: observer.answers, opening, results, firstRequest: first.body };
  throw new ExplainedError({
    problem: `Claude Code sent nothing in a free rehearsal. ${observer.results[0]?.result ?? stderr}`.trim(),
    remedy: 'Check that `claude` works here by itself, and run `calibrate doctor`.',
  });
}
