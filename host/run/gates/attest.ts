import { ExplainedError } from '../../../core/errors.ts';
import { Preflight } from '../../../core/evidence/results.ts';
import { ruleNamed } from '../../../core/rules/index.ts';
import { agent } from '../../claude/agent.ts';
import { checkInterpreters } from '../../tasks/interpreters.ts';
import { clientOf, RunContext, storeClient } from '../context.ts';
import { readRegistry } from '../hashes.ts';
import { Run } from '../run.ts';

/** Checks this machine and records what it found. A resumed run has its snapshots, and checks before each trial. */
export async function attest(context: RunContext): Promise<Preflight> {
  const { run, signal } = context;
  if (readRegistry(run)) return context.preflight();

  const { rehearsal, credits_enabled } = run.record();
  const { experiment, tasks } = await context.liveExperiment();
  const { causes, client, preflight } = await agent.check({
    projectDir: run.projectDir,
    arms: [experiment.baseline, ...experiment.candidates],
    checkTasks: (sandbox, shell) => checkInterpreters(tasks, sandbox, shell),
    rehearsal,
    creditsEnabled: credits_enabled,
    client: clientToUse(run),
    signal,
  });
  if (!client || !preflight) throw new ExplainedError(...causes);

  storeClient(run, rehearsal ? client : await agent.pin(client));
  run.writeJson('preflight.json', { format: 1, ...preflight });
  return preflight;
}

/** An extension must not change client, and the user's has probably been upgraded since. */
function clientToUse(run: Run) {
  const { rule, cites, client } = run.record();
  if (client) return { version: client, orPresent: false };
  const earlier = cites && ruleNamed(rule).extensible ? clientOf(new Run(run.projectDir, cites)) : undefined;
  return earlier && { version: earlier.version, orPresent: true };
}
