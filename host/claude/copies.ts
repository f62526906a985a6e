import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder } from '../files.ts';
import { clientCopiesDir } from './pin.ts';

export interface ClientCopy {
  version: string;
  path: string;
}

export const compareVersions = (a: string, b: string) => a.localeCompare(b, 'en', { numeric: true });

/** The executables that runs have pinned, oldest first. */
export function clientCopies(): ClientCopy[] {
  return listFolder(clientCopiesDir())
    .map((build) => ({
      version: build.replace(/-[^-]*$/, ''),
      path: join(clientCopiesDir(), build, 'claude'),
    }))
    .filter(({ path }) => existsSync(path))
    .sort((a, b) => compareVersions(a.version, b.version));
}
