import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, utimesSync } from 'node:fs';
import { hostname } from 'node:os';
import type { Agents } from '../../agents/agent.ts';
import type { Client } from '../../agents/shared/executables.ts';
import { explain } from '../../core/errors.ts';
import { hashValue } from '../../core/hash.ts';
import { slug } from '../../core/names.ts';
import { WorkerFile } from '../../core/run/machines.ts';
import { listRuns } from '../run/list.ts';
import { reopenRun } from '../run/mirror.ts';
import { isForbidden, knownProjects, visibleProjects } from '../run/projects.ts';
import { Run } from '../run/run.ts';
import { readCached, writeAtomic, writeJson } from '../system/files.ts';
import { isLocked } from '../system/lock.ts';
import { dataPath } from '../system/paths.ts';
import { readUserSettings } from '../system/settings.ts';

/** One worker for each user. */
export const workerLockPath = () => dataPath('locks', 'worker.lock');

export const workerFilePath = () => dataPath('worker.json');
export const writeWorkerFile = (file: WorkerFile) => writeJson(workerFilePath(), file);

/** What the last worker on this machine wrote, whether or not it still runs. */
export const readWorkerFile = () => readCached(workerFilePath(), WorkerFile);

export function liveWorker(): WorkerFile | undefined {
  return isLocked(workerLockPath()) ? readWorkerFile() : undefined;
}

/** What this process can see. Under a service manager it may be less than a shell can. */
export async function checkSelf(
  agents: Agents,
): Promise<Pick<WorkerFile, 'client_version' | 'signed_in' | 'causes' | 'projects'>> {
  const projects = {
    visible: visibleProjects(),
    hidden: knownProjects().filter(isForbidden),
  };
  const found = await Promise.all(
    agents.all.map(async (agent) => {
      let client: Client | undefined;
      try {
        client = await agent.executables.locate();
        return { client, causes: await agent.loginFaults(client) };
      } catch (error) {
        return { client, causes: explain(error).causes };
      }
    }),
  );
  // One agent that works is enough: a user need not have them all.
  const best =
    found.find(({ causes }) => causes.length === 0) ?? found.find(({ client }) => client) ?? found[0];
  const { client, causes = [] } = best ?? {};
  return { client_version: client?.version ?? null, signed_in: causes.length === 0, causes, projects };
}

/** A name given to the worker sticks, so that commands here use it too. */
export function machineName(given?: string): string {
  const name = given ?? readUserSettings().machine ?? readWorkerFile()?.machine ?? hostname().split('.')[0];
  return slug(name ?? '', 'machine');
}

/** Has the worker look for runs that were assigned to it. */
export const wakeWorker = () => utimesSync(workerFilePath(), new Date(), new Date());

/** The runs that this machine's worker is to serve. That outlasts the worker, so a restarted one carries on. */
export function assignedRuns(): Run[] {
  return visibleProjects()
    .flatMap((dir) => listRuns(dir))
    .flatMap(({ run }) => {
      const { owner } = run.status();
      return owner?.kind === 'worker' && (owner.place ?? placeOf(run)) === placeOf(run) ? [run] : [];
    });
}

export function assignToWorker(run: Run, asker: string | null): void {
  reopenRun(run, 'assign', { kind: 'worker', asker, place: placeOf(run) });
}

const placeOf = (run: Run) => hashValue([instanceId(), run.projectDir]).slice(0, 16);

export function instanceId(): string {
  const path = dataPath('instance');
  if (!existsSync(path)) writeAtomic(path, randomUUID());
  return readFileSync(path, 'utf8');
}
