import { readFileSync, statSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { sha256 } from '../../core/hash.ts';
import type { Run } from './run.ts';

/** Null for a file that is not there. */
export function hashFile(path: string): string | null {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ? sha256(readFileSync(path)) : null;
}

/** The hashes of a run's files that match these patterns, by path within the run. */
export function hashFiles(run: Run, patterns: string[]): Record<string, string> {
  const files = globSync(patterns, {
    cwd: run.path(),
    dot: true,
    followSymbolicLinks: false,
    ignore: ['**/.DS_Store', '**/__pycache__/**'],
  });
  return Object.fromEntries(files.sort().map((file) => [file, sha256(readFileSync(run.path(file)))]));
}

export function changedFiles(run: Run, hashes: Record<string, string>): string[] {
  return Object.keys(hashes).filter((file) => hashFile(run.path(file)) !== hashes[file]);
}
