import { existsSync } from 'node:fs';
import { ExplainedError } from '../../../core/errors.ts';
import type { Preflight } from '../../../core/evidence/results.ts';
import { ruleNamed } from '../../../core/rules/index.ts';
import { dropOldClients } from '../../../features/clean/leftovers.ts';
import { examineMachine, type Examination } from '../../claude/examine.ts';
import { isPinned, pinClient, type Client } from '../../claude/executable.ts';
import { writeJson } from '../../system/files.ts';
import { clientOf, storeClient, type RunContext } from '../context.ts';
import { readRegistry } from '../hashes.ts';
import { Run } from '../run.ts';

const examinations = new WeakMap<Run, Promise<Examination>>();

/** Checks this machine and records what it found. A resumed run has its snapshots, and checks before each trial. */
export async function attest(context: RunContext): Promise<Preflight> {
  const { run } = context;
  if (readRegistry(run)) return context.preflight();

  const examination = examinations.get(run) ?? examine(context);
  examinations.delete(run);
  const { causes, client, preflight } = await examination;
  if (!client || !preflight) throw new ExplainedError(...causes);
  storeClient(run, run.record().rehearsal ? client : await pinClient(client));
  await dropOldClients(run.projectDir);
  writeJson(run.path('preflight.json'), { format: 1, ...preflight });
  return preflight;
}

/**
 * Starts the gate's probes ahead of it, to run while the Temporal SDK loads. It returns once they are
 * under way, and any fault is left for the gate to report.
 */
export async function beginAttest(context: RunContext): Promise<void> {
  if (readRegistry(context.run)) return;
  await new Promise<void>((onUnderWay) => {
    const examination = examine(context, onUnderWay);
    examinations.set(context.run, examination);
    examination.then(() => onUnderWay(), onUnderWay);
  });
}

async function examine(context: RunContext, onUnderWay?: () => void): Promise<Examination> {
  const { run, signal } = context;
  const { rehearsal, credits_enabled } = run.record();
  const { experiment, tasks } = await context.liveExperiment();
  return examineMachine({
    projectDir: run.projectDir,
    arms: [experiment.baseline, ...experiment.candidates],
    tasks,
    rehearsal,
    creditsEnabled: credits_enabled,
    client: clientToGoOnWith(context),
    signal,
    onUnderWay,
  });
}

/** An extension must not change client, and the user's has probably been upgraded since. */
function clientToGoOnWith({ run }: RunContext): Client | undefined {
  const { rule, cites } = run.record();
  const client = cites && ruleNamed(rule).extensible ? clientOf(new Run(run.projectDir, cites)) : undefined;
  return client && isPinned(client) && existsSync(client.path) ? client : undefined;
}
