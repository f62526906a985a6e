import { existsSync } from 'node:fs';
import { ExplainedError } from '../../core/errors.ts';
import type { Preflight } from '../../core/results.ts';
import { ruleNamed } from '../../core/rules/index.ts';
import { examineMachine } from '../access/examine.ts';
import type { Client } from '../claude/locate.ts';
import { isPinned, pinClient } from '../claude/pin.ts';
import { dropOldClients } from '../clean/clients.ts';
import { writeJson } from '../files.ts';
import { clientOf, storeClient, type RunContext } from '../runs/context.ts';
import { Run } from '../runs/run.ts';
import { readRegistry } from './registry.ts';

/** Checks this machine and records what it found. A resumed run has its snapshots, and checks before each trial. */
export async function attest(context: RunContext): Promise<Preflight> {
  const { run, signal } = context;
  if (readRegistry(run)) return context.preflight();

  const { rehearsal, credits_enabled } = run.record();
  const { experiment, tasks } = await context.liveExperiment();
  const { causes, client, preflight } = await examineMachine({
    projectDir: run.projectDir,
    arms: [experiment.baseline, ...experiment.candidates],
    tasks,
    rehearsal,
    creditsEnabled: credits_enabled,
    client: clientToGoOnWith(context),
    signal,
  });
  if (!client || !preflight) throw new ExplainedError(...causes);
  storeClient(run, rehearsal ? client : await pinClient(client));
  await dropOldClients(run.projectDir);
  writeJson(run.path('preflight.json'), { format: 1, ...preflight });
  return preflight;
}

/** An extension must not change client, and the user's has probably been upgraded since. */
function clientToGoOnWith({ run }: RunContext): Client | undefined {
  const { rule, cites } = run.record();
  const client = cites && ruleNamed(rule).extensible ? clientOf(new Run(run.projectDir, cites)) : undefined;
  return client && isPinned(client) && existsSync(client.path) ? client : undefined;
}
