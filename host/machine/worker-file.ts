import { WorkerFile } from '../../core/machine.ts';
import { readCached, writeJson } from '../files.ts';
import { isLocked } from '../lock.ts';
import { dataPath } from '../paths.ts';

/** One worker for each user. */
export const workerLockPath = () => dataPath('locks', 'worker.lock');

export const writeWorkerFile = (file: WorkerFile) => writeJson(dataPath('worker.json'), file);

/** What the last worker on this machine wrote, whether or not it still runs. */
export const readWorkerFile = () => readCached(dataPath('worker.json'), WorkerFile);

export function liveWorker(): WorkerFile | undefined {
  return isLocked(workerLockPath()) ? readWorkerFile() : undefined;
}
