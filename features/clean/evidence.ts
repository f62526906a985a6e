import { basename, join } from 'node:path';
import { InputError } from '../../core/errors.ts';
import { listAsked } from '../../host/machine/combined.ts';
import { listRuns } from '../../host/run/list.ts';
import { clearMirror } from '../../host/run/mirror.ts';
import { recordRun } from '../../host/run/store.ts';
import { hashFile } from '../../host/system/files.ts';
import { resultsDir } from '../../host/system/results.ts';
import { folderLeftover, type Leftover } from './leftovers.ts';

/** The runs of this project with exactly these ids. Throws, before anything is removed, if one of them must stay. */
export function evidenceLeftovers(projectDir: string, named: string[]): Promise<Leftover[]> {
  const ids = new Set(named.map((name) => basename(name)));
  const runs = listRuns(projectDir);
  const asked = listAsked(projectDir).filter(({ question }) => ids.has(question.run_id));
  const ownRuns = [...ids].filter((id) => !asked.some(({ question }) => question.run_id === id));
  const chosen = ownRuns.map((id) => {
    const run = runs.find((each) => each.run.id === id)?.run;
    const later = runs.find(({ record }) => record.cites === id && !ids.has(record.run_id))?.run;
    if (!run)
      throw refusal(
        `There is no run ${id} in ${projectDir}.`,
        'Give its whole id, from `calibrate history`.',
      );
    if (run.isUnfinished()) throw refusal(`${id} is unfinished.`, `Give it up first: calibrate cancel ${id}`);
    if (later) throw refusal(`${later.id} builds on ${id}.`, 'Name both runs, or keep both.');
    return run;
  });
  return Promise.all([
    ...asked.map((each) => folderLeftover('evidence', each.path(''))),
    ...chosen.map(async (run) => {
      const leftover = await folderLeftover('evidence', run.path());
      const isMirrored = (name: string) => {
        const hash = hashFile(run.path(name));
        return hash !== null && hash === hashFile(join(resultsDir(projectDir), name));
      };
      const remove = () => {
        if (run.hasAttempts()) recordRun(run);
        // The copy at the top of results/ would be a verdict with nothing behind it.
        if (['results.json', 'PARKED.md'].some(isMirrored)) clearMirror(projectDir);
        return leftover.remove();
      };
      return { ...leftover, remove };
    }),
  ]);
}

const refusal = (problem: string, remedy: string) => new InputError({ problem, remedy });
