import { existsSync } from 'node:fs';
import { ExplainedError, type Cause } from '../../core/errors.ts';
import type { ExperimentRef } from '../../core/run.ts';
import { loadExperiment, type LoadedExperiment } from '../experiments.ts';
import { knownProjects, projectName } from '../projects.ts';

/** The folders that a request's project can mean: those of that name, else the one that the worker was started in. */
export function projectsNamed(project: string, workerDir: string): string[] {
  const named = knownProjects().filter((dir) => projectName(dir) === project && existsSync(dir));
  if (named.length === 0) return [workerDir];
  return named.includes(workerDir) ? [workerDir, ...named.filter((dir) => dir !== workerDir)] : named;
}

/** This machine's own copy of a requested experiment. A request can choose among them, but supplies nothing. */
export async function findExperiment(
  ref: ExperimentRef,
  workerDir: string,
): Promise<{ projectDir: string; loaded: LoadedExperiment }> {
  const causes: Cause[] = [];
  for (const projectDir of projectsNamed(ref.project, workerDir)) {
    try {
      const loaded = await loadExperiment(projectDir, ref.experiment);
      if (loaded.hash === ref.hash) return { projectDir, loaded };
      causes.push({
        problem: `This machine's ${ref.experiment} has hash ${loaded.hash.slice(0, 12)}, not the ${ref.hash.slice(0, 12)} that was asked for.`,
        remedy:
          'Give both machines the same experiment, tasks and release of effort-calibrator, and ask again.',
      });
    } catch (error) {
      if (!(error instanceof ExplainedError)) throw error;
      const remedy = `On that machine, run \`calibrate prepare ${ref.experiment}\` in the project folder ${ref.project}.`;
      causes.push(...error.causes.map(({ problem }) => ({ problem, remedy })));
    }
  }
  throw new ExplainedError(...causes);
}
