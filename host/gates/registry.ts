import { relative, resolve } from 'node:path';
import * as z from 'zod';
import { readJsonIfPresent, writeJson } from '../files.ts';
import { isWithin } from '../paths.ts';
import { changedFiles, hashFile, hashFiles } from '../runs/hashes.ts';
import type { Run } from '../runs/run.ts';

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
  writeJson(run.path('registered.json'), registry);
  return registry;
}

/** The hashes of the user's own files that the run registered, by full path. */
export function registeredOriginals(run: Run): Map<string, string> {
  const originals = Object.entries(readRegistry(run)?.originals ?? {});
  return new Map(originals.map(([path, hash]) => [resolve(run.projectDir, path), hash]));
}

/** The registered files that are no longer as they were. */
export function changedEvidence(run: Run): string[] {
  return [
    ...changedFiles(run, readRegistry(run)?.snapshots ?? {}),
    ...[...registeredOriginals(run)].filter(([path, hash]) => hashFile(path) !== hash).map(([path]) => path),
  ];
}
