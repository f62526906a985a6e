import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { clientCopies } from '../claude/copies.ts';
import { clientCopiesDir } from '../claude/pin.ts';
import { listFolder } from '../files.ts';
import { isWithin } from '../paths.ts';
import { clientOf } from '../runs/context.ts';
import { folderLeftover, type Leftover } from './leftover.ts';
import { isRunning, neededBy, surveyNeeds, type Needs } from './needs.ts';

/** Enough to compare an upgrade with what came before it. */
const RECENT_COPIES = 3;

export function clientLeftovers(needs: Needs): Promise<Leftover[]> {
  const folders = listFolder(clientCopiesDir()).map((build) => join(clientCopiesDir(), build));
  return Promise.all(folders.map((folder) => folderLeftover('client', folder, whyKept(needs, folder))));
}

/** The client upgrades most days and each copy is some 300 MB, so old ones go without being asked. */
export async function dropOldClients(projectDir: string): Promise<void> {
  const old = clientCopies().slice(0, -RECENT_COPIES);
  if (old.length === 0) return;
  const needs = surveyNeeds(projectDir);
  for (const folder of old.map(({ path }) => dirname(path)))
    if (!whyKept(needs, folder)) await rm(folder, { recursive: true, force: true });
}

function whyKept(needs: Needs, folder: string): string | undefined {
  return neededBy(needs, (run) => {
    const client = clientOf(run);
    // A run that has not named its client yet may be making this very copy.
    return client ? isWithin(folder, client.path) : isRunning(run);
  });
}
