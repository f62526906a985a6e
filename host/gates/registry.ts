import * as z from 'zod';
import { readJsonIfPresent, writeJson } from '../files.ts';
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
  const registry: Registry = {
    format: 1,
    snapshots: hashFiles(run, ['pre-artifacts/**', 'preflight.json']),
    originals,
  };
  writeJson(run.path('registered.json'), registry);
  return registry;
}

/** The registered files that are no longer as they were. */
export function changedEvidence(run: Run): string[] {
  const { snapshots = {}, originals = {} } = readRegistry(run) ?? {};
  return [
    ...changedFiles(run, snapshots),
    ...Object.keys(originals).filter((path) => hashFile(path) !== originals[path]),
  ];
}
