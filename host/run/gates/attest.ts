import { agent, type Client } from '../../../agents/claude/agent.ts';
import { ExplainedError } from '../../../core/errors.ts';
import { Preflight } from '../../../core/evidence/results.ts';
import { comparesDollars } from '../../../core/experiment/experiment.ts';
import { checkInterpreters } from '../../tasks/interpreters.ts';
import { clientOf, RunContext, storeClient } from '../context.ts';
import { howToChangeModel } from '../experiments.ts';
import { readRegistry } from '../hashes.ts';
import { Run } from '../run.ts';

/** Checks this machine and records what it found. A resumed run has its snapshots, and checks before each trial. */
export async function attest(context: RunContext): Promise<Preflight> {
  const { run, signal } = context;
  if (readRegistry(run)) return context.preflight();

  const { rule, rehearsal, metered, credits_enabled } = run.record();
  const { name, experiment, tasks } = await context.liveExperiment();
  const { causes, client, armClients, preflight } = await agent.check({
    projectDir: run.projectDir,
    arms: [experiment.baseline, ...experiment.candidates],
    checkTasks: (sandbox, shell) => checkInterpreters(tasks, sandbox, shell),
    rehearsal,
    metered,
    creditsEnabled: credits_enabled,
    comparesDollars: comparesDollars({ ...experiment, rule }),
    otherModel: howToChangeModel(run.projectDir, name),
    client: clientToUse(run),
    signal,
  });
  if (!client || !preflight) throw new ExplainedError(...causes);

  const kept = rehearsal ? client : await agent.pin(client);
  // Any other version is a kept copy already.
  const ofArms = [...armClients].map(([arm, own]): [string, Client] => [arm, own === client ? kept : own]);
  storeClient(run, kept, new Map(ofArms));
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
