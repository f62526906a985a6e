import { constants, existsSync, realpathSync, statSync } from 'node:fs';
import { copyFile, mkdir, rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import { MEGABYTE } from '../files.ts';
import { withLock } from '../lock.ts';
import { dataPath, isWithin } from '../paths.ts';
import { identifyClient, type Client } from './locate.ts';

/** Anything smaller is a wrapper, which may not work from another folder and would pin nothing. */
const SMALLEST_CLIENT_BYTES = 20 * MEGABYTE;

export const clientCopiesDir = () => dataPath('clients');

export const isPinned = (client: Client) => isWithin(clientCopiesDir(), client.path);

/** A copy that no upgrade touches, since a run may last for days. A wrapper is used where it is. */
export async function pinClient(client: Client): Promise<Client> {
  if (isPinned(client) || statSync(client.path).size < SMALLEST_CLIENT_BYTES) return client;
  const path = dataPath('clients', client.build, 'claude');
  return withLock(dataPath('locks', 'clients.lock'), async () => {
    if (existsSync(path)) return { ...client, path };
    await mkdir(dirname(path), { recursive: true });
    const partial = `${path}.partial`;
    await copyFile(realpathSync(client.path), partial, constants.COPYFILE_FICLONE);
    // A version manager's shim is large too, and does not survive being copied.
    const copy = await identifyClient(partial).catch(() => undefined);
    if (copy?.versionOutput !== client.versionOutput) return client;
    await rename(partial, path);
    return { ...client, path };
  });
}
