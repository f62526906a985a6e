import { join } from 'node:path';
import * as z from 'zod';
import { errorCode } from '../../core/errors.ts';
import { listFolder, readCached } from '../files.ts';
import type { Run } from '../runs/run.ts';
import { openScratch, scratchOwner } from '../site.ts';
import { folderLeftover, type Leftover } from './leftover.ts';
import { neededBy, type Needs } from './needs.ts';

/** The scratch folders of processes that died. One may hold a paid repair that its run has yet to grade. */
export function workspaceLeftovers(projectDir: string, needs: Needs): Promise<Leftover[]> {
  const root = openScratch(projectDir);
  return Promise.all(
    listFolder(root)
      .filter((name) => hasDied(scratchOwner(name)))
      .map((name) => join(root, name))
      .map((folder) =>
        folderLeftover(
          'workspace',
          folder,
          neededBy(needs, (run) => scratchFoldersOf(run).includes(folder)),
        ),
      ),
  );
}

function hasDied(pid: number | undefined): boolean {
  try {
    return pid !== undefined && !process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === 'ESRCH';
  }
}

function scratchFoldersOf(run: Run): string[] {
  return listFolder(run.path('trials')).flatMap((label) =>
    listFolder(run.path('trials', label))
      .filter((file) => file.startsWith('start-'))
      .flatMap(
        (file) =>
          readCached(run.path('trials', label, file), z.object({ scratch: z.string() }))?.scratch ?? [],
      ),
  );
}
