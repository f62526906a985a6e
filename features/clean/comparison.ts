import type { Agent } from '../../agents/agent.ts';
import { isComparisonExpected } from '../../agents/shared/executables.ts';
import { parseExperiment } from '../../core/experiment/experiment.ts';
import { listExperiments } from '../../host/run/experiments.ts';
import { listRuns } from '../../host/run/list.ts';
import { visibleProjects } from '../../host/run/projects.ts';
import { readOrWarn, readUserText } from '../../host/system/files.ts';

/** The folders of the client copies that a comparison of versions needs, each with the reason. */
export async function copiesToCompare(agent: Agent, projectDir: string): Promise<Map<string, string>> {
  const { executables } = agent;
  const copies = executables.copies();
  const projects = copies.length > 0 ? [projectDir, ...visibleProjects()] : [];
  const asked = new Set(projects.flatMap(clientsNamedIn));
  const reasons = new Map<string, string>();
  const studied = new Set(projects.flatMap(clientsStudiedIn));
  for (const { version, folder } of copies) {
    if (studied.has(version))
      reasons.set(folder, 'a study can be extended or compared only on it; --all removes it');
    if (asked.has(version)) reasons.set(folder, 'an experiment names this version');
  }

  const newest = copies.at(-1);
  if (!newest || !(asked.has('previous') || isComparisonExpected())) return reasons;
  const { version: present } = await executables.locate().catch(() => newest);
  // After the next upgrade, the present client is the previous one.
  for (const copy of [executables.copyBefore(present), executables.copyOf(present)])
    if (copy) reasons.set(copy.folder, 'comparing clients across an upgrade needs it; --all removes it');
  return reasons;
}

/** The version that each experiment's latest study ran on. */
function clientsStudiedIn(projectDir: string): string[] {
  const studies = listRuns(projectDir).filter(({ record }) => record.rule === 'study' && !record.rehearsal);
  const latest = new Map(
    studies.filter(({ run }) => run.hasAttempts()).map(({ run, record }) => [record.experiment, run]),
  );
  return [...latest.values()].flatMap((run) => readOrWarn(() => run.plan())?.client_version ?? []);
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
