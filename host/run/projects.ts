import { chmodSync, existsSync, mkdirSync, readdirSync } from 'node:fs';
import { basename } from 'node:path';
import * as z from 'zod';
import { errorCode } from '../../core/errors.ts';
import { sha256 } from '../../core/hash.ts';
import { slug } from '../../core/names.ts';
import { listFolder, readCached, readJson, readOrWarn, writeJson } from '../system/files.ts';
import { dataPath, ownFolders } from '../system/paths.ts';

const Project = z.object({ format: z.literal(1), dir: z.string() });

/** A worker serves only the project folders that its user has used. One file each, so that none needs a lock. */
export function rememberProject(dir: string): void {
  const path = dataPath('projects', `${sha256(dir).slice(0, 16)}.json`);
  if (!readCached(path, Project)) writeJson(path, { format: 1, dir });
  for (const folder of ownFolders()) {
    mkdirSync(folder, { recursive: true });
    chmodSync(folder, 0o700);
  }
}

export function knownProjects(): string[] {
  return listFolder(dataPath('projects'))
    .filter((file) => file.endsWith('.json'))
    .flatMap((file) => readOrWarn(() => readJson(dataPath('projects', file), Project))?.dir ?? []);
}

/** Those that this process can read, so that one folder out of reach does not fail the work on all others. */
export function visibleProjects(): string[] {
  return knownProjects().filter((dir) => existsSync(dir) && !isForbidden(dir));
}

/** macOS keeps a service out of Documents and Desktop until it is allowed in. */
export function isForbidden(dir: string): boolean {
  try {
    readdirSync(dir);
    return false;
  } catch (error) {
    return errorCode(error) !== 'ENOENT';
  }
}

export function projectName(dir: string): string {
  return slug(basename(dir), 'project');
}
