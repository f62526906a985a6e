import { existsSync, readFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { globSync } from 'tinyglobby';
import * as z from 'zod';
import { ExplainedError } from '../../core/errors.ts';
import { sha256 } from '../../core/hash.ts';
import { hashFile, listFolder, readJsonIfPresent } from '../system/files.ts';
import { isWithin } from '../system/paths.ts';
import type { Run } from './run.ts';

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

/** `registered.json`: the hashes of the snapshots, and of the user's files that they were taken from. */
const Registry = z.object({
  format: z.literal(1),
  snapshots: z.record(z.string(), z.string()),
  originals: z.record(z.string(), z.string()),
});
export type Registry = z.infer<typeof Registry>;

export const readRegistry = (run: Run) => readJsonIfPresent(run.path('registered.json'), Registry);

export function writeRegistry(run: Run, originals: Registry['originals']): Registry {
  // By their place in the project, so that moving its folder does not void the paid trials.
  const portable = (path: string) => (isWithin(run.projectDir, path) ? relative(run.projectDir, path) : path);
  const registry: Registry = {
    format: 1,
    snapshots: hashFiles(run, ['pre-artifacts/**', 'preflight.json']),
    originals: Object.fromEntries(Object.entries(originals).map(([path, hash]) => [portable(path), hash])),
  };
  run.writeJson('registered.json', registry);
  return registry;
}

/** The hashes of the user's own files that the run registered, by full path. */
export function registeredOriginals(run: Run): Map<string, string> {
  const originals = Object.entries(readRegistry(run)?.originals ?? {});
  return new Map(originals.map(([path, hash]) => [resolve(run.projectDir, path), hash]));
}

/** Accepts a registered file of the user's as it is now. The copy is evidence, and is named by its hash. */
export function recordRenewal(run: Run, path: string): void {
  const content = readFileSync(path);
  run.write(`renewals/${sha256(content)}`, content);
}

/** The registered files that are no longer as they were. */
export function changedEvidence(run: Run): string[] {
  const renewals = listFolder(run.path('renewals'));
  return [
    ...changedFiles(run, readRegistry(run)?.snapshots ?? {}),
    ...[...registeredOriginals(run)]
      .filter(([path, hash]) => ![hash, ...renewals].includes(hashFile(path) ?? ''))
      .map(([path]) => path),
  ];
}

/** Whether a registered file has been edited. One that is only missing is no finding yet, so that parks the run. */
export function hasChangedEvidence(run: Run): boolean {
  const changed = changedEvidence(run);
  const missing = changed.filter((file) => !existsSync(resolve(run.path(), file)));
  if (missing.length === 0) return changed.length > 0;
  throw new ExplainedError({
    problem: `${missing.slice(0, 3).join(', ')} is missing, and this run registered it.`,
    remedy: 'Put it back and run again: the finished trials are kept. `calibrate cancel` gives the run up.',
  });
}
