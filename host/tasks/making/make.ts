import { appendFileSync, mkdirSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { Cause } from '../../../core/errors.ts';
import { isOfSurroundings, REASONS, type Dropped, type Reason } from '../../../core/tasks/making/drops.ts';
import { openSandbox } from '../../system/sandbox/folders.ts';
import { proofsDirOf } from '../checker.ts';
import { checkHealth, surveySuite } from './health.ts';
import type { Project } from './project.ts';
import { Prover, type Outcome } from './prover.ts';

/** A candidate that is being tried. */
interface Attempt {
  /** What the logs call it. */
  title: string;
  outcome: Promise<Outcome> | Outcome;
}

/** A way of coming by candidates. */
export interface Source {
  name: string;
  /** Throws if it cannot work on this project. */
  check(project: Project): void;
  /** Each is begun when it is asked for, which may be before the earlier ones have ended. */
  attempts(prover: Prover): AsyncIterable<Attempt>;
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
  dropped: Partial<Record<Reason, number>>;
  /** The first real error that was seen for a reason. */
  errors: Partial<Record<Reason, string>>;
  /** The folder that has a log for each reason. */
  logs: string;
  /** The reason that ended the search early. */
  stopped_by: Reason | null;
  flaky: string[];
  interrupted: boolean;
}

export interface Watcher {
  tell(line: string): void;
  warn(cause: Cause): void;
  made(name: string, subject: string): void;
  progress(tally: Tally): void;
}

/** So many candidates in a row that fail for one fault of their surroundings end the search: before the first task, and after. */
const PATIENCE = { before: 8, after: 20 };

/** Most runners use more than one core. On a Mac, tests that listen may all want the same port. */
function widthFor({ setup }: Project): number {
  const mayCollide = process.platform === 'darwin' && setup.allow_local_ports && !setup.before_tests;
  return mayCollide ? 1 : Math.min(8, Math.max(2, Math.floor(availableParallelism() / 2)));
}

/** Makes tasks until the project has `count` from this source. Several are proved at once, and each is kept as soon as it is. */
export async function makeTasks(
  source: Source,
  asked: Project,
  { projectDir, count, signal }: { projectDir: string; count: number; signal: AbortSignal },
  watcher: Watcher,
): Promise<Tally> {
  const sandbox = await openSandbox(projectDir);
  const logs = join(proofsDirOf(sandbox), 'logs', source.name);
  const tally: Tally = {
    made: [],
    existing: [],
    from_sessions: [],
    dropped: {},
    errors: {},
    logs,
    stopped_by: null,
    flaky: [],
    interrupted: false,
  };
  const stopper = new AbortController();
  const stop = AbortSignal.any([signal, stopper.signal]);
  const running = new Set<Promise<unknown>>();
  let surveyed: Promise<unknown> | undefined;
  const recorded: Promise<unknown>[] = [];
  /** The first failure ends all the other work, and is thrown when that has stopped. */
  const settled = (work: Promise<unknown>) => work.catch((error: unknown) => stopper.abort(error));
  try {
    const project = await checkHealth(asked, sandbox, signal, (line) => watcher.tell(line));
    rmSync(logs, { recursive: true, force: true });
    mkdirSync(logs, { recursive: true, mode: 0o700 });
    watcher.progress(tally);
    const survey = surveySuite(project, sandbox, stop);
    surveyed = settled(survey.then(({ warning }) => warning && watcher.warn(warning)));
    const prover = new Prover(project, sandbox, survey, stop);

    /** By the order in which they were begun. */
    const made: string[] = [];
    const record = async (title: string, turn: number, outcome: Outcome) => {
      if ('dropped' in outcome) noteDrop(tally, title, outcome);
      else if ('existing' in outcome) tally.existing.push(outcome.existing);
      else {
        await prover.keep(outcome);
        const { name, subject, request, whyNotAsked } = outcome.candidate;
        made[turn] = name;
        tally.made = made.filter(Boolean);
        if (request?.kind === 'session') tally.from_sessions.push(name);
        watcher.made(name, subject);
        if (whyNotAsked)
          watcher.warn({
            problem: `${whyNotAsked}, so it is not the prompt.`,
            remedy: `\`calibrate tasks show ${name}\` shows what is.`,
          });
      }
      tally.flaky = [...prover.flaky];
      watcher.progress(tally);
    };

    let found = 0;
    let inARow: Reason[] = [];
    const weigh = (outcome: Outcome) => {
      if (!('dropped' in outcome)) [found, inARow] = [found + 1, []];
      else if (isOfSurroundings(outcome.dropped) && !outcome.isRemembered) {
        inARow.push(outcome.dropped);
        const alike = inARow.filter((reason) => reason === outcome.dropped).length;
        if (alike >= (found === 0 ? PATIENCE.before : PATIENCE.after)) tally.stopped_by = outcome.dropped;
      }
    };
    for await (const { title, outcome } of source.attempts(prover)) {
      const work = settled(Promise.resolve(outcome).then(weigh)).finally(() => running.delete(work));
      running.add(work);
      const turn = recorded.length;
      recorded.push(settled(Promise.resolve(outcome).then((ended) => record(title, turn, ended))));
      // No more are begun than could still be wanted.
      while (running.size > 0 && running.size >= Math.min(widthFor(project), count - found))
        await Promise.race(running);
      if (found >= count || tally.stopped_by || stop.aborted) break;
    }
  } catch (error) {
    stopper.abort(error);
  }
  await Promise.all([...running, ...recorded]);
  const failure: unknown = stopper.signal.reason;
  // With no task to keep, nothing waits for the whole suite.
  stopper.abort();
  await surveyed;
  // Ctrl-C also ends a git process, whose failure may arrive first.
  if (signal.aborted) tally.interrupted = true;
  else if (failure) throw failure;
  return tally;
}

function noteDrop(tally: Tally, title: string, { dropped, error, output }: Dropped): void {
  const file = join(tally.logs, `${dropped.replace(/\W+/g, '-').replace(/^-/, '').slice(0, 60)}.log`);
  const heading = tally.dropped[dropped] ? '' : `Dropped because ${dropped}. ${REASONS[dropped]}\n\n`;
  appendFileSync(file, `${heading}=== ${title}\n${output ? `${output}\n\n` : ''}`);
  tally.dropped[dropped] = (tally.dropped[dropped] ?? 0) + 1;
  if (error) tally.errors[dropped] ??= error;
}
