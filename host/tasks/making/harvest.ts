import type { Cause } from '../../../core/errors.ts';
import { openSandbox } from '../../system/sandbox/folders.ts';
import type { Project } from './project.ts';
import { surveySuite } from './survey.ts';
import { Workshop, type Caught, type Dropped } from './workshop.ts';

/** A way of coming by candidates. */
export interface Source {
  /** Throws if it cannot work on this project. */
  check(project: Project): void;
  screen(workshop: Workshop): AsyncIterable<Caught | Dropped>;
  /** What to tell a user who wanted more. */
  whenExhausted: string;
}

export interface Harvest {
  /** Names of the tasks proved now, and of those that an earlier call had made. */
  made: string[];
  existing: string[];
  /** How many candidates were dropped, by reason. */
  dropped: Record<string, number>;
  flaky: string[];
  interrupted: boolean;
}

export interface Watcher {
  warn(cause: Cause): void;
  progress(harvest: Harvest): void;
}

/** Makes tasks until the project has `count` from this source. Each is written as soon as it is proved. */
export async function harvestTasks(
  source: Source,
  project: Project,
  { projectDir, count, signal }: { projectDir: string; count: number; signal: AbortSignal },
  watcher: Watcher,
): Promise<Harvest> {
  const harvest: Harvest = { made: [], existing: [], dropped: {}, flaky: [], interrupted: false };
  const sandbox = await openSandbox(projectDir);
  try {
    const { run, warning } = await surveySuite(project, sandbox, signal);
    if (warning) watcher.warn(warning);
    watcher.progress(harvest);
    const workshop = new Workshop(project, sandbox, run, signal);
    for await (const screened of source.screen(workshop)) {
      signal.throwIfAborted();
      const result = 'dropped' in screened ? screened : await workshop.finish(screened);
      if ('dropped' in result) harvest.dropped[result.dropped] = (harvest.dropped[result.dropped] ?? 0) + 1;
      else (result.isNew ? harvest.made : harvest.existing).push(result.name);
      harvest.flaky = [...workshop.flaky];
      watcher.progress(harvest);
      if (harvest.made.length + harvest.existing.length >= count) break;
    }
  } catch (error) {
    // Ctrl-C also ends a git process, whose failure may arrive first.
    if (!signal.aborted) throw error;
    harvest.interrupted = true;
  }
  return harvest;
}
