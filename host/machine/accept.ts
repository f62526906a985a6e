import { ExplainedError } from '../../core/errors.ts';
import type { StartRequest } from '../../core/machine.ts';
import { reopenRun } from '../runs/newest.ts';
import { openRun, type Wish } from '../runs/open.ts';
import type { Run } from '../runs/run.ts';
import { claimRecalibration } from '../watch/tick.ts';
import { findExperiment } from './find-experiment.ts';

/** This machine as its worker knows it. */
export interface Machine {
  name: string;
  /** The folder that the worker was started in. */
  projectDir: string;
}

/** Opens the run that a request asks for. It spends nothing: that takes the run's workflow, which the asker starts. */
export async function acceptRequest(machine: Machine, request: StartRequest): Promise<Run> {
  const { rehearsal, origin } = request;
  const wish: Wish = {
    ...(await findExperiment(request, machine.projectDir)),
    machine: machine.name,
    rehearsal,
    origin,
  };
  const run = await (origin === 'schedule' ? claimRecalibration(wish) : openRun(wish));
  if (run.state() === 'running') {
    throw new ExplainedError({
      problem: `${run.id} is already running on ${machine.name}.`,
      remedy: 'Ask again when it has ended.',
    });
  }
  run.amend({
    asked_at: new Date().toISOString(),
    origin,
    ...(origin === 'schedule' && { credits_enabled: false }),
  });
  reopenRun(run);
  return run;
}
