import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { classifyEnding } from '../../core/claude/ending.ts';
import { appliedCauses, Handshake, handshakeCauses } from '../../core/claude/handshake.ts';
import { ExplainedError } from '../../core/errors.ts';
import type { ArmSpec } from '../../core/experiment.ts';
import type { Preflight } from '../../core/results.ts';
import { stageClient } from '../claude/invocation.ts';
import type { Client } from '../claude/locate.ts';
import { runSession } from '../claude/session.ts';
import { proveClient } from '../rehearsal/proof.ts';
import { withScratch } from '../sandbox/scratch.ts';
import type { Site } from '../site.ts';

export type Applied = Preflight['applied'][string];
export type Setting = Omit<ArmSpec, 'claude_md'>;

/** What the client would really send for an arm. Throws if that is not what the arm asks for. No model is called. */
export async function inspectArm(
  client: Client,
  arm: Setting,
  site: Site,
  rehearsal: boolean,
  signal?: AbortSignal,
): Promise<Applied> {
  const [proof, said] = await Promise.all([
    proveClient(client, arm, site, signal),
    rehearsal ? undefined : askClient(client, arm, site, signal),
  ]);
  const causes = appliedCauses(proof.sent, { ...arm, arm: arm.name });
  if (causes.length > 0) throw new ExplainedError(...causes);
  return said ?? proof.sent;
}

/** Starts the client as a trial would, with the user's login, and gives it no prompt. */
function askClient(client: Client, arm: Setting, site: Site, signal?: AbortSignal): Promise<Applied> {
  return withScratch(site, async (scratch) => {
    const workspace = { dir: join(scratch, 'work'), env: {}, readable: [], hidden: [], readOnly: [] };
    mkdirSync(workspace.dir);
    const staging = { clientPath: client.path, arm: { ...arm, claude_md: null }, site, scratch, workspace };
    const session = await runSession(
      stageClient({ ...staging, scriptedUrl: null, maxTurns: 1, budgetUsd: 0.01 }),
      {
        messages: [],
        approve: () => [],
        timeoutMs: 60_000,
        idleMs: 60_000,
        signal,
      },
    );
    signal?.throwIfAborted();
    const expected = { ...arm, arm: arm.name, version: client.version, rehearsal: false };
    const ending = classifyEnding({ ...session, messageCount: 1 }, expected);
    const causes =
      ending.outcome === 'parked' ? ending.causes : handshakeCauses(session.observer.answers, expected);
    if (causes.length > 0) throw new ExplainedError(...causes);
    const { model, effort = null } = Handshake.parse(session.observer.answers).get_settings.applied;
    return { model, effort };
  });
}
