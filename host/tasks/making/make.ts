import type { Cause } from '../../../core/errors.ts';
import { openSandbox } from '../../system/sandbox/folders.ts';
import type { Project } from './project.ts';
import { Prover, type Screened } from './prover.ts';
import { surveySuite } from './survey.ts';

/** A way of coming by candidates. */
export interface Source {
  /** Throws if it cannot work on this project. */
  check(project: Project): void;
  screen(prover: Prover): AsyncIterable<Screened>;
  /** What to tell a user who wanted more. */
  whenExhausted: string;
}

export interface Tally {
  /** Names of the tasks proved now, and of those that an earlier call had made. */
  made: string[];
  existing: string[];
  /** Those of `made` whose prompts were typed in a session. */
  from_sessions: string[];
  /** How many candidates were dropped, by reason. */
  dropped: Record<string, number>;
  flaky: string[];
  interrupted: boolean;
}

export interface Watcher {
  warn(cause: Cause): void;
  made(name: string, subject: string): void;
  progress(tally: Tally): void;
}

/** Makes tasks until the project has `count` from this source. Each is written as soon as it is proved. */
export async function makeTasks(
  source: Source,
  project: Project,
  { projectDir, count, signal }: { projectDir: string; count: number; signal: AbortSignal },
  watcher: Watcher,
): Promise<Tally> {
  const tally: Tally = {
    made: [],
    existing: [],
    from_sessions: [],
    dropped: {},
    flaky: [],
    interrupted: false,
  };
  const sandbox = await openSandbox(projectDir);
  try {
    const { run, warning } = await surveySuite(project, sandbox, signal);
    if (warning) watcher.warn(warning);
    watcher.progress(tally);
    const prover = new Prover(project, sandbox, run, signal);
    for await (const screened of source.screen(prover)) {
      signal.throwIfAborted();
      const result = 'candidate' in screened ? await prover.finish(screened) : screened;
      if ('dropped' in result) tally.dropped[result.dropped] = (tally.dropped[result.dropped] ?? 0) + 1;
      else if ('existing' in result) tally.existing.push(result.existing);
      else {
        const { name, subject, request, whyNotTyped } = result;
        tally.made.push(name);
        if (request?.kind === 'session') tally.from_sessions.push(name);
        watcher.made(name, subject);
        if (whyNotTyped)
          watcher.warn({
            problem: `What you typed for ${name} ${whyNotTyped}, so it is not the prompt.`,
            remedy: `\`calibrate tasks show ${name}\` shows what is.`,
          });
      }
      tally.flaky = [...prover.flaky];
      watcher.progress(tally);
      if (tally.made.length + tally.existing.length >= count) break;
    }
  } catch (error) {
    // Ctrl-C also ends a git process, whose failure may arrive first.
    if (!signal.aborted) throw error;
    tally.interrupted = true;
  }
  return tally;
}

/** Fixed, since what is tried next depends on earlier results and must not depend on the machine. */
const WIDTH = 2;

/** Works on the next items while the caller handles a result. Results keep the order of their items. */
export async function* lookAhead<Item, Result>(
  items: AsyncIterable<Item> | Iterable<Item>,
  work: (item: Item) => Promise<Result>,
  stop: () => void,
): AsyncGenerator<Result> {
  const pending: Promise<Result>[] = [];
  try {
    for await (const item of items) {
      const result = work(item);
      result.catch(() => {}); // It is thrown when its turn comes.
      pending.push(result);
      if (pending.length === WIDTH) yield await (pending.shift() ?? result);
    }
    while (pending.length > 0) yield await (pending.shift() as Promise<Result>);
  } finally {
    if (pending.length > 0) stop();
    await Promise.allSettled(pending);
  }
}
