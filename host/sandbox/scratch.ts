import { execa } from 'execa';
import { rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { clientTmpOf, makeScratchFolder, scratchOwner, type Site } from '../site.ts';

/** Lends a new scratch folder, and removes it whatever was left there. */
export async function withScratch<Result>(
  site: Site,
  work: (scratch: string) => Promise<Result>,
): Promise<Result> {
  const scratch = makeScratchFolder(site);
  try {
    return await work(scratch);
  } finally {
    await removeUntrusted(scratch);
  }
}

/** Untrusted code may leave folders that are locked or too deep. That must not undo the work done in them. */
export async function removeUntrusted(folder: string): Promise<void> {
  if (scratchOwner(basename(folder))) await removeUntrusted(clientTmpOf(folder));
  await rm(folder, { recursive: true, force: true }).catch(() =>
    execa('/bin/sh', ['-c', 'chmod -R u+rwx "$0"; rm -rf "$0"', folder], { reject: false }),
  );
}
