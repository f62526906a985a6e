// What a run would be, for the question that comes before it.
import type { Agents } from '../../../agents/agent.ts';
import { armsOf, namesClients, type Plan } from '../../../core/experiment/plan.ts';
import type { Forecast } from '../../../core/forecast/forecast.ts';
import { setupLines } from '../../../core/report/setup.ts';
import { isLive } from '../../../core/run/life.ts';
import { clientOf } from '../../../host/run/context.ts';
import { draftPlan } from '../../../host/run/draft.ts';
import { editedSetup } from '../../../host/run/edits.ts';
import { forecastHere } from '../../../host/run/forecast.ts';
import type { RunOptions } from '../../../host/run/open.ts';
import { withOwnSetup } from '../../../host/run/own-setup.ts';
import type { Run } from '../../../host/run/run.ts';
import { baselineWarning } from '../../terminal/baseline-warning.ts';
import { note } from '../../terminal/output.ts';
import { confirm } from '../../terminal/prompts.ts';

/**
 * The plan with the versions that its arms would come to, so that a missing copy is refused before any question.
 * With `isElsewhere`, other machines are to run it.
 */
export async function draftHere(asked: RunOptions, isElsewhere = false, tell = note): Promise<Plan> {
  const agent = asked.agents.of(asked.loaded.experiment.baseline);
  const runOptions = await withOwnSetup(asked, {
    client: asked.client ? await agent.executables.kept(asked.client) : undefined,
    tell,
  });
  const plan = draftPlan(runOptions);
  for (const line of setupLines(plan)) tell(line);
  if (isElsewhere && runOptions.loaded.setup)
    tell("That is this machine's set-up. Each machine runs with its own.");
  // `setup: mine` does not bring the model or the effort, which is easy to assume.
  if (plan.baseline.setup && !plan.rehearsal && !isElsewhere)
    for (const warning of await baselineWarning(agent, asked.projectDir, plan.baseline))
      tell(`Warning: ${warning}`);
  if (isElsewhere || !namesClients(plan)) return plan;
  const present = runOptions.client ?? (await agent.executables.locate(runOptions)).version;
  const versions = armsOf(plan).flatMap(({ name, client, ...arm }) => {
    const version = asked.agents.of(arm) === agent ? agent.executables.versionAsked(client, present) : client;
    return version ? [[name, version] as const] : [];
  });
  return draftPlan(runOptions, plan.run_id, present, undefined, new Map(versions));
}

export async function forecastDraft(
  plan: Plan,
  { agents, projectDir, fresh, client }: RunOptions,
  jobs: number | undefined,
): Promise<Forecast> {
  // Trials are kept for one client version, on one machine.
  const { executables } = agents.of(plan.baseline);
  const client_version = client ?? (await executables.locate().catch(() => undefined))?.version ?? '';
  return forecastHere(agents, { ...plan, client_version }, projectDir, { jobs, fresh });
}

/** A run keeps its snapshot, so the rest of it may be paid for a verdict that cannot be applied. */
export async function isStillWanted(agents: Agents, run: Run, { yes }: { yes: boolean }): Promise<boolean> {
  // A client that cannot answer must not strand paid trials. `apply` checks again.
  const [edit] = run.record().rehearsal ? [] : await editedSetup(agents, run, clientOf(run)).catch(() => []);
  if (!edit) return true;
  if (!edit.isAboutVerdict) {
    note(
      `Since ${run.id} began, ${edit.text}. It goes on with the old one, and a canary can carry a verdict over.`,
    );
    return true;
  }
  note(
    `Warning: Since ${run.id} began, ${edit.text}. Its verdict will be stale until you undo that. \`calibrate cancel\` gives the run up.`,
  );
  // A no would not stop a run that another process has.
  return yes || isLive(run.status().state) || confirm('Go on with the old set-up?');
}
