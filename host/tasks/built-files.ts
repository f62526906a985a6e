// Proving a task and grading a trial run the tests of one tree many times, and its build is often most of each run.
import { chmodSync, mkdirSync, readFileSync, writeFileSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { MEGABYTE } from '../system/files.ts';
import { walk } from './folder-tree.ts';

const MAX_BYTES = 32 * MEGABYTE;
const MAX_BUILDS = 16;

interface Built {
  /** Where it was made. */
  scratch: string;
  /** A folder has no content. */
  entries: { path: string; content?: Buffer; mode?: number }[];
}

/** The most recently used comes last. */
const builds = new Map<string, Built>();

/** Runs a build in a scratch folder, or writes what it made the last time that it had this key. `build` gives its failure. */
export async function buildOnce<Failure>(
  key: string,
  scratch: string,
  build: () => Promise<Failure | undefined>,
): Promise<Failure | undefined> {
  if (restoreBuild(key, scratch)) return undefined;
  const before = list(scratch);
  const failure = await build();
  if (failure) return failure;
  const built = madeSince(before, scratch);
  if (built) builds.set(key, built);
  for (const old of [...builds.keys()].slice(0, -MAX_BUILDS)) builds.delete(old);
  return undefined;
}

/** Writes what a build made, if that is still known. */
export function restoreBuild(key: string, scratch: string): boolean {
  const built = builds.get(key);
  if (built?.scratch.length !== scratch.length) return false;
  restore(built, scratch);
  builds.delete(key);
  builds.set(key, built);
  return true;
}

function list(scratch: string): Map<string, Stats | 'folder'> {
  const entries = new Map<string, Stats | 'folder'>();
  const isTemporary = (path: string, name: string, isFolder: boolean) => {
    if (name.startsWith('.tmp-')) return true;
    if (isFolder) entries.set(path, 'folder');
    return false;
  };
  for (const [path, stats] of walk(scratch, isTemporary)) entries.set(path, stats);
  return entries;
}

/** Undefined unless the build only wrote plain files and folders, so that writing them again passes through no link. */
function madeSince(before: Map<string, Stats | 'folder'>, scratch: string): Built | undefined {
  try {
    const after = list(scratch);
    if ([...before.keys()].some((path) => !after.has(path))) return undefined;
    const entries: Built['entries'] = [];
    let bytes = 0;
    for (const [path, stats] of after) {
      const old = before.get(path);
      if (stats === 'folder') {
        if (old && old !== 'folder') return undefined;
        if (!old) entries.push({ path });
      } else if (old === 'folder') return undefined;
      else if (old?.ctimeMs !== stats.ctimeMs || old.ino !== stats.ino || old.size !== stats.size) {
        if (!stats.isFile() || old?.isSymbolicLink() || (bytes += stats.size) > MAX_BYTES) return undefined;
        entries.push({ path, content: readFileSync(join(scratch, path)), mode: stats.mode });
      }
    }
    return { scratch, entries };
  } catch {
    // The build is the trial's code, and may leave what cannot be read.
    return undefined;
  }
}

function restore({ scratch: first, entries }: Built, scratch: string): void {
  for (const { path, content, mode } of entries) {
    const target = join(scratch, path);
    mkdirSync(content ? dirname(target) : target, { recursive: true });
    if (!content) continue;
    // A build may write its own place into what it makes. Both names are as long, so a program stays whole.
    const moved = Buffer.from(content);
    for (let at = moved.indexOf(first); at !== -1; at = moved.indexOf(first, at + 1))
      moved.write(scratch, at);
    writeFileSync(target, moved);
    chmodSync(target, mode ?? 0o644);
  }
}
