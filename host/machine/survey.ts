import type { Agents } from '../../agents/agent.ts';
import type { Client } from '../../agents/shared/executables.ts';
import { describeCause, explain, InputError } from '../../core/errors.ts';
import { agentOf, type AgentName } from '../../core/experiment/agents.ts';
import { plainArm } from '../../core/experiment/arm.ts';
import { armsOf } from '../../core/experiment/plan.ts';
import type { MachineReport, Standing } from '../../core/run/machines.ts';
import { describeMember, sharesOf } from '../../core/run/shared.ts';
import { isUnedited, loadExperiment } from '../run/experiments.ts';
import { listRuns, type ListedRun } from '../run/list.ts';
import { readMembership } from '../run/membership.ts';
import { changedSetup } from '../run/own-setup.ts';
import { projectName } from '../run/projects.ts';
import type { Run } from '../run/run.ts';
import { readOrWarn } from '../system/files.ts';
import { conditionsNow, conditionsOf, whatDiffers } from './freshness.ts';
import { standingRun, standingVerdict } from './standing.ts';
import { instanceId } from './worker.ts';

/** The commands that undo what was applied of an experiment's verdicts. */
type UndoCommands = (projectDir: string, experiment: string) => string[];

/** Where each experiment of these projects stands on this machine. No model is called. */
export async function surveyMachine(
  agents: Agents,
  machine: string,
  projectDirs: string[],
  undoCommands: UndoCommands,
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
          undoCommands,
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
  undoCommands: UndoCommands,
): Promise<Standing> {
  const standing = standingRun(projectDir, experiment);
  const summary = standing && standingVerdict(standing);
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
            undo: summary.approved ? [] : undoCommands(projectDir, experiment),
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
    const edited = [...editedInstructions(agents, run), ...(await changedSetup(agents, run, client))];
    return upgraded.length + edited.length > 0
      ? [...upgraded, ...edited]
      : whatDiffers(then, await conditionsNow(agents, client, run.projectDir, loaded));
  } catch (error) {
    return [...upgraded, ...explain(error).causes.map(({ problem }) => problem.replace(/\.$/, ''))];
  }
}

/** The CLAUDE.md files that are no longer what was tested. Making the approved edit leaves a verdict current. */
export function editedInstructions(agents: Agents, run: Run): string[] {
  const plan = run.plan();
  if (!plan) return [];
  const words = (text = '') => text.replace(/\s+/g, ' ').trim();
  const wordsNow = (source: string, drop: string[]) => {
    try {
      const spec = {
        name: '',
        agent: plan.baseline.agent,
        ...plainArm(plan.baseline.model),
        claude_md: { source, drop },
      };
      return words(agents.of(spec).readArm(spec, run.projectDir).claude_md?.text);
    } catch (error) {
      if (error instanceof InputError) return '';
      throw error;
    }
  };
  const approved = plan.candidates.find(({ name }) => name === run.status().summary?.approved);
  const live = plan.baseline.claude_md ?? approved?.claude_md;
  if (approved && live && wordsNow(live.source, []) === words(approved.claude_md?.text)) return [];
  const edited = (approved ? [plan.baseline, approved] : armsOf(plan))
    .flatMap(({ claude_md }) => claude_md ?? [])
    .filter(({ source, drop, text }) => wordsNow(source, drop) !== words(text));
  return [...new Set(edited.map(({ source }) => `${source} has been edited`))];
}
