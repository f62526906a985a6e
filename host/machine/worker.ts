import { explain, type Cause } from '../../core/errors.ts';
import { WorkerFile } from '../../core/run/machines.ts';
import { locateClient } from '../claude/executable.ts';
import { checkLogin, openRoutes } from '../claude/login.ts';
import { isForbidden, knownProjects, visibleProjects } from '../run/projects.ts';
import { readCached, writeJson } from '../system/files.ts';
import { isLocked } from '../system/lock.ts';
import { dataPath } from '../system/paths.ts';

/** One worker for each user. */
export const workerLockPath = () => dataPath('locks', 'worker.lock');

export const writeWorkerFile = (file: WorkerFile) => writeJson(dataPath('worker.json'), file);

/** What the last worker on this machine wrote, whether or not it still runs. */
export const readWorkerFile = () => readCached(dataPath('worker.json'), WorkerFile);

export function liveWorker(): WorkerFile | undefined {
  return isLocked(workerLockPath()) ? readWorkerFile() : undefined;
}

/** What this process can see. Under a service manager it may be less than a shell can. */
export async function checkSelf(): Promise<
  Pick<WorkerFile, 'client_version' | 'signed_in' | 'causes' | 'projects'>
> {
  const projects = {
    visible: visibleProjects(),
    hidden: knownProjects().filter(isForbidden),
  };
  let version: string | null = null;
  let loginCauses: Cause[];
  try {
    const client = await locateClient();
    version = client.version;
    loginCauses = await checkLogin(client);
  } catch (error) {
    loginCauses = explain(error).causes;
  }
  return {
    client_version: version,
    signed_in: loginCauses.length === 0,
    causes: [...loginCauses, ...openRoutes()],
    projects,
  };
}
