import { existsSync } from 'node:fs';
import type { Agents } from '../../agents/agent.ts';
import { ExplainedError, type Cause } from '../../core/errors.ts';
import type { StartRequest } from '../../core/run/machines.ts';
import type { ExperimentRef } from '../../core/run/run.ts';
import { loadExperiment, type LoadedExperiment } from '../run/experiments.ts';
import { requireShareable } from '../run/membership.ts';
import type { RunOptions } from '../run/open.ts';
import { knownProjects, projectName } from '../run/projects.ts';
import type { Run } from '../run/run.ts';
import { withoutWaivers } from '../run/spending.ts';
import { serverHere } from './server-address.ts';
import { assignToWorker } from './worker.ts';

/** The folders that a request's project can mean: those of that name, else the one that the worker was started in. */
function projectsNamed(project: string, workerDir: string): string[] {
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

/** This machine as its worker knows it. */
export interface Machine {
  agents: Agents;
  name: string;
  /** The folder that the worker was started in. */
  projectDir: string;
}

/**
 * Opens the run that a request asks for, and assigns it to the worker. It spends nothing: that takes the run's workflow,
 * which `asker` starts.
 */
export async function acceptRequest(
  machine: Machine,
  request: StartRequest,
  asker: string,
  open: (options: RunOptions) => Promise<Run>,
): Promise<Run> {
  const { rehearsal, origin } = request;
  const how =
    origin === 'remote'
      ? { ...(request.spare && { spare: true }), ...(request.shared && { shared: request.shared }) }
      : {};
  const found = await findExperiment(request, machine.projectDir);
  if (how.shared) requireShareable(found.loaded);
  const run = await open({
    ...found,
    agents: machine.agents,
    machine: machine.name,
    rehearsal,
    origin,
    ...how,
  });
  const lock = await run.own();
  if (!lock) {
    throw new ExplainedError({
      problem: `${run.id} is already running on ${machine.name}.`,
      remedy: 'Ask again when it has ended.',
    });
  }
  try {
    const server = how.shared && !run.plan() && { server: serverHere() };
    run.send({ type: 'ask', asked: { origin, ...withoutWaivers(run), ...how, ...server } });
    assignToWorker(run, asker);
  } finally {
    lock.release();
  }
  return run;
}
