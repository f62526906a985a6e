import { existsSync, readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { listRuns } from '../../host/run/list.ts';
import { knownProjects } from '../../host/run/projects.ts';
import type { Run } from '../../host/run/run.ts';

/** The runs of this user that may still need something. */
export interface Needs {
  unfinished: Run[];
  /** Why there may be more of them, if there may. */
  doubt: string | undefined;
}

export function surveyNeeds(projectDir: string): Needs {
  const needs: Needs = { unfinished: [], doubt: undefined };
  for (const dir of new Set([projectDir, ...knownProjects()])) {
    try {
      // A project that has gone from its parent folder was deleted. One whose parent has gone too may be unplugged.
      if (!existsSync(dir) && readdirSync(dirname(dir))) continue;
      readdirSync(dir);
      needs.unfinished.push(...listRuns(dir).flatMap(({ run }) => (run.isUnfinished() ? [run] : [])));
    } catch {
      needs.doubt = `the runs in ${dir} cannot be read, and may need it`;
    }
  }
  return needs;
}

/** Why a thing must stay, given which runs would need it. */
export function neededBy({ unfinished, doubt }: Needs, needs: (run: Run) => boolean): string | undefined {
  const run = unfinished.find(needs);
  return run ? `the ${run.state()} run ${run.id} needs it` : doubt;
}

export const isRunning = (run: Run) => run.state() === 'running';

/** Why a thing must stay that only a run in progress uses. */
export const neededNow = (needs: Needs) => neededBy({ ...needs, doubt: undefined }, isRunning);
