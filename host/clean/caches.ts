import { listFolder } from '../files.ts';
import { cachePath } from '../paths.ts';
import { isServerRunning } from '../server/embedded.ts';
import { folderLeftover, type Leftover } from './leftover.ts';
import { neededBy, neededNow, type Needs } from './needs.ts';

/** Tools take a download to replace, and the stop gate's counts belong to sessions that may be open. */
const ONLY_WITH_ALL = ['tools', 'stop-gate'];

export function cacheLeftovers(needs: Needs, all: boolean): Promise<Leftover[]> {
  return Promise.all(
    listFolder(cachePath())
      .filter((name) => all || !ONLY_WITH_ALL.includes(name))
      .map((name) => {
        if (name !== 'tools') return folderLeftover('cache', cachePath(name), neededNow(needs));
        const reason = isServerRunning() ? 'the Temporal server is running' : neededBy(needs, () => true);
        return folderLeftover('tools', cachePath(name), reason);
      }),
  );
}
