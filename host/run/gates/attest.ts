import type { Client } from '../../../agents/shared/executables.ts';
import { ExplainedError } from '../../../core/errors.ts';
import { Preflight } from '../../../core/evidence/results.ts';
import type { ArmSpec } from '../../../core/experiment/arm.ts';
import { clientOf, RunContext, storeClient } from '../context.ts';
import { examineMachine } from '../examine.ts';
import { readRegistry } from '../hashes.ts';
import { Run } from '../run.ts';

/** Checks this machine and records what it found. A resumed run has its snapshots, and checks before each trial. */
export async function attest(context: RunContext): Promise<Preflight> {
  const { run, agents, signal } = context;
  if (readRegistry(run)) return context.preflight();

  const { rule, rehearsal, metered, credits_enabled } = run.record();
  const loaded = await context.liveExperiment();
  const { checks, client, armClients, preflight } = await examineMachine(agents, {
    projectDir: run.projectDir,
    loaded,
    rule,
    rehearsal,
    metered,
    creditsEnabled: credits_enabled,
    client: clientToUse(run),
    signal,
  });
  if (!client || !preflight) throw new ExplainedError(...checks.causes());
  const { baseline, candidates } = loaded.experiment;
  const pinned = (arm: ArmSpec, own: Client) => (rehearsal ? own : agents.of(arm).executables.pin(own));
  const ofArms = new Map<string, Client>();
  for (const arm of [baseline, ...candidates]) {
    const own = armClients.get(arm.name);
    if (own) ofArms.set(arm.name, await pinned(arm, own));
  }
  storeClient(run, await pinned(baseline, client), ofArms);
  run.writeJson('preflight.json', { format: 1, ...preflight });
  return preflight;
}

/** An extension must not change client, and the user's has probably been upgraded since. */
function clientToUse(run: Run) {
  const { client } = run.record();
  if (client) return { version: client, orPresent: false };
  const extended = run.extendedRun();
  const earlier = extended && clientOf(extended);
  return earlier && { version: earlier.version, orPresent: true };
}
