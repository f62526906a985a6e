import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Agents } from '../../../agents/agent.ts';
import { ExplainedError } from '../../../core/errors.ts';
import { armsOf, type Plan } from '../../../core/experiment/plan.ts';
import { sha256 } from '../../../core/hash.ts';
import { renderMarkdown } from '../../../core/report/markdown.ts';
import { preregistration, unnamedBreaks } from '../../../core/report/preregistration.ts';
import { readUserText } from '../../system/files.ts';
import { freezeTask } from '../../tasks/frozen.ts';
import { armClientsOf, clientOf, RunContext } from '../context.ts';
import { draftPlan } from '../draft.ts';
import { setupFile } from '../edits.ts';
import type { LoadedExperiment } from '../experiments.ts';
import { readRegistry, writeRegistry, type Registry } from '../hashes.ts';
import { freezeKeptTrials } from '../kept.ts';
import { partsHash, withOwnSetup } from '../own-setup.ts';
import { requireIntact } from '../verify.ts';

export const PREREGISTRATION_FILE = 'preregistered_failures.md';

/** Brings a member's plan into line with its shared study. */
type Agree = (plan: Plan, loaded: LoadedExperiment) => Promise<Plan>;

/** Freezes the plan, the tasks and the attestation, before any broken fixture exists. */
export async function preregister(context: RunContext, agree?: Agree) {
  const { snapshots } = readRegistry(context.run) ?? (await freeze(context, agree));
  const attestation = attestationFor(context.agents, context.plan);
  return {
    attestation_sha256: (attestation && snapshots[`pre-artifacts/${attestation.name}`]) ?? null,
    preregistration_sha256: snapshots[`pre-artifacts/${PREREGISTRATION_FILE}`] ?? '',
    plan_sha256: snapshots['pre-artifacts/plan.json'] ?? '',
  };
}

const attestationFor = (agents: Agents, plan: Plan) =>
  armsOf(plan).flatMap((arm) => agents.of(arm).attestation ?? [])[0];

async function freeze(context: RunContext, agree: Agree | undefined): Promise<Registry> {
  const { run, agents } = context;
  const { projectDir } = run;
  const { rehearsal, rule, cites, metered, parts_shown } = run.record();
  // An extension copies the earlier measurements into its plan, where nothing could check them any more.
  const extended = run.extendedRun();
  const earlier = extended?.results();
  if (extended && earlier) await requireIntact(agents, extended, earlier);
  const asked = {
    agents,
    projectDir,
    loaded: await context.liveExperiment(),
    rehearsal,
    rule,
    metered,
    ...(cites && { buildsOn: cites }),
  };
  const { loaded } = await withOwnSetup(asked, {
    client: clientOf(run),
    armClients: armClientsOf(run),
    signal: context.signal,
  });
  const drafted = draftPlan(
    { ...asked, loaded },
    run.id,
    clientOf(run)?.version,
    context.preflight().applied,
    new Map([...armClientsOf(run)].map(([arm, { version }]) => [arm, version])),
  );

  const plan = agree ? await agree(drafted, asked.loaded) : drafted;
  if (parts_shown && parts_shown !== partsHash(plan)) {
    throw new ExplainedError({
      problem:
        'Your set-up no longer has the parts that were listed when you asked for this run. A worker may lack a variable that a server needs.',
      remedy: `Resume it from your own shell, or give it up with \`calibrate cancel ${run.id}\` and run again.`,
    });
  }

  rmSync(run.path('pre-artifacts'), { recursive: true, force: true }); // What an interrupted try left.
  const originals: Registry['originals'] = {};
  const snapshot = (original: string, name: string) => {
    const content = readFileSync(original);
    run.write(`pre-artifacts/${name}`, content);
    originals[original] = sha256(content);
  };
  const attestation = attestationFor(agents, plan);
  if (attestation && !rehearsal && !metered) {
    snapshot(attestation.locate(projectDir), attestation.name);
    if (
      !isDeepStrictEqual(
        attestation.read(run.path('pre-artifacts', attestation.name)),
        context.preflight().attestation,
      )
    ) {
      throw new ExplainedError({
        problem: `${attestation.name} changed as the run began.`,
        remedy: 'Run it again.',
      });
    }
  }
  const own = join(projectDir, PREREGISTRATION_FILE);
  // The script's file speaks of the quick calibration, not of a suite that the same folder may also run.
  if (existsSync(own) && plan.rule === 'quick') {
    requireBreaksNamed(own, plan);
    snapshot(own, `project_${PREREGISTRATION_FILE}`);
  }

  const sandbox = await context.sandbox();
  for (const task of loaded.tasks)
    await freezeTask(task, run.path('pre-artifacts', 'tasks', task.name), sandbox);
  run.write(`pre-artifacts/${PREREGISTRATION_FILE}`, renderMarkdown(preregistration(plan)));
  for (const [agent, own] of loaded.setup?.snapshots ?? []) run.writeJson(setupFile({ agent }), own);
  run.writeJson('pre-artifacts/plan.json', plan);
  await freezeKeptTrials(new RunContext(run, agents));
  return writeRegistry(run, originals);
}

function requireBreaksNamed(path: string, plan: Plan): void {
  const unnamed = unnamedBreaks(readUserText(path), plan.tasks);
  if (unnamed.length === 0) return;
  throw new ExplainedError({
    problem: `${path} does not name each break's From and To. It lacks: ${unnamed.join('; ')}.`,
    remedy: 'Add them, or remove the file: a run writes its own.',
  });
}
