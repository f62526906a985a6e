import { dirname } from 'node:path';
import { parseExperiment } from '../../core/experiment/experiment.ts';
import {
  clientCopies,
  copyBefore,
  isComparisonExpected,
  locateClient,
} from '../../host/claude/executable.ts';
import { listExperiments } from '../../host/run/experiments.ts';
import { visibleProjects } from '../../host/run/projects.ts';
import { readUserText } from '../../host/system/files.ts';

/** The folders of the client copies that a comparison of versions needs, each with the reason. */
export async function copiesToCompare(projectDir: string): Promise<Map<string, string>> {
  const copies = clientCopies();
  const asked = new Set(copies.length > 0 ? [projectDir, ...visibleProjects()].flatMap(clientsNamedIn) : []);
  const reasons = new Map<string, string>();
  for (const { version, path } of copies)
    if (asked.has(version)) reasons.set(dirname(path), 'an experiment names this version');

  const newest = copies.at(-1);
  if (!newest || !(asked.has('previous') || isComparisonExpected())) return reasons;
  const { version: present } = await locateClient().catch(() => newest);
  // After the next upgrade, the present client is the previous one.
  for (const copy of [copyBefore(present), copies.findLast(({ version }) => version === present)])
    if (copy)
      reasons.set(dirname(copy.path), 'comparing clients across an upgrade needs it; --all removes it');
  return reasons;
}

function clientsNamedIn(projectDir: string): string[] {
  return [...listExperiments(projectDir).values()].flatMap((file) => {
    try {
      const { baseline, candidates } = parseExperiment(readUserText(file), file);
      return [baseline, ...candidates].flatMap(({ client }) => client ?? []);
    } catch {
      return []; // It cannot be run as it stands, and `run` says why.
    }
  });
}
