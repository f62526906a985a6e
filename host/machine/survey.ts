import type { Agents } from '../../agents/agent.ts';
import type { Client } from '../../agents/shared/executables.ts';
import { describeCause, explain } from '../../core/errors.ts';
import { agentOf, type AgentName } from '../../core/experiment/agents.ts';
import type { MachineReport, Standing } from '../../core/run/machines.ts';
import { describeMember, sharesOf } from '../../core/run/shared.ts';
import { editsSince } from '../run/edits.ts';
import { isUnedited, loadExperiment } from '../run/experiments.ts';
import { listRuns, type ListedRun } from '../run/list.ts';
import { readMembership } from '../run/membership.ts';
import { projectName } from '../run/projects.ts';
import type { Run } from '../run/run.ts';
import { readOrWarn } from '../system/files.ts';
import { conditionsNow, conditionsOf, whatDiffers } from './freshness.ts';
import { approvingStudy, standingRun, standingVerdict } from './standing.ts';
import { instanceId } from './worker.ts';

/** What is still applied of an experiment's verdicts, each with the command that undoes it. */
type Applied = (
  projectDir: string,
  experiment: string,
) => { study_run_id: string; applied_at: string; undo: string }[];

/** Where each experiment of these projects stands on this machine. No model is called. */
export async function surveyMachine(
  agents: Agents,
  machine: string,
  projectDirs: string[],
  appliedIn: Applied,
): Promise<MachineReport> {
  const clients = await presentClients(agents);
  const experiments: Standing[] = [];
  for (const projectDir of projectDirs) {
    const real = listRuns(projectDir).filter(({ record }) => !record.rehearsal && record.origin !== 'script');
    for (const name of new Set(real.map(({ record }) => record.experiment))) {
      experiments.push(
        await standingOf(
          agents,
          projectDir,
          name,
          real.filter(({ record }) => record.experiment === name),
          clients,
          appliedIn,
        ),
      );
    }
  }
  return {
    machine,
    instance: instanceId(),
    at: new Date().toISOString(),
    client_version: [...clients.values()][0]?.version ?? null,
    experiments,
  };
}

/** The user's own client of each agent that they have. */
async function presentClients({ all }: Agents): Promise<Map<AgentName, Client>> {
  const found = all.map(({ name, executables }) =>
    executables.locate().then(
      (client) => [[name, client] as const],
      () => [],
    ),
  );
  return new Map((await Promise.all(found)).flat());
}

async function standingOf(
  agents: Agents,
  projectDir: string,
  experiment: string,
  runs: ListedRun[],
  clients: Map<AgentName, Client>,
  appliedIn: Applied,
): Promise<Standing> {
  const standing = standingRun(projectDir, experiment);
  const summary = standing && standingVerdict(standing);
  const applied = appliedIn(projectDir, experiment);
  const study = approvingStudy(projectDir, experiment);
  const unfinished = runs.findLast(({ run }) => run.isUnfinished())?.run;
  return {
    project: projectName(projectDir),
    experiment,
    verdict:
      standing && summary
        ? {
            run_id: standing.id,
            decision: summary.decision,
            client_version: summary.client_version,
            at: standing.status().at,
            stale: await whyStale(agents, standing, clients.get(agentOf(standing.plan()?.baseline ?? {}))),
            undo: summary.approved ? [] : applied.map(({ undo }) => undo),
            applied_at: applied.find(({ study_run_id }) => study_run_id === study?.id)?.applied_at ?? null,
            can_apply: study !== undefined,
          }
        : null,
    recent: runs.slice(-10).map(({ run }) => {
      const result = run.status().summary;
      return result?.valid ? result.decision : run.state() === 'finished' ? 'invalid' : run.state();
    }),
    members: membersOf(unfinished ?? standing),
    unfinished: unfinished
      ? { run_id: unfinished.id, state: unfinished.state(), detail: detailOf(unfinished) }
      : null,
  };
}

function membersOf(run: Run | undefined): string[] {
  const ledger = run && readOrWarn(() => readMembership(run))?.ledger;
  const isOver = !run?.isUnfinished();
  return sharesOf(ledger?.members ?? [], ledger?.trials ?? []).map((share) =>
    describeMember(isOver ? { ...share, state: undefined } : share),
  );
}

function detailOf(run: Run): string {
  const { causes, summary } = run.status();
  if (run.state() === 'running') return run.latestActivity() ?? '';
  return [...causes.map(describeCause), ...(summary?.reasons ?? [])].join(' ');
}

/** Why a verdict no longer describes this machine. Empty while it is current. */
export async function whyStale(agents: Agents, run: Run, client: Client | undefined): Promise<string[]> {
  if (!client) return ['no working client is on PATH'];
  const then = conditionsOf(run);
  const upgraded = whatDiffers(then, { client_version: client.version, applied: {} });
  try {
    const loaded = await loadExperiment(run.projectDir, run.record().experiment);
    if (!isUnedited(loaded, run)) return [...upgraded, 'the experiment has been edited'];
    const edited = (await editsSince(agents, run, client)).map(({ text }) => text);
    return upgraded.length + edited.length > 0
      ? [...upgraded, ...edited]
      : whatDiffers(then, await conditionsNow(agents, client, run.projectDir, loaded));
  } catch (error) {
    return [...upgraded, ...explain(error).causes.map(({ problem }) => problem.replace(/\.$/, ''))];
  }
}
