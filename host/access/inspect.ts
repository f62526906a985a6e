import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { classifyEnding, type Session } from '../../core/claude/ending.ts';
import { appliedCauses, Handshake, handshakeCauses, NO_HANDSHAKE } from '../../core/claude/handshake.ts';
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

/** Like `inspectArm`, but it only listens: what the client would apply may be something else than was asked. */
export async function askWhatApplies(client: Client, arm: Setting, site: Site): Promise<Applied> {
  return appliedIn((await shakeHands(client, { ...arm, settings: null }, site)).observer.answers);
}

async function askClient(client: Client, arm: Setting, site: Site, signal?: AbortSignal): Promise<Applied> {
  const { answers } = (await shakeHands(client, arm, site, signal)).observer;
  const causes = handshakeCauses(answers, {
    ...arm,
    arm: arm.name,
    version: client.version,
    rehearsal: false,
  });
  if (causes.length > 0) throw new ExplainedError(...causes);
  return appliedIn(answers);
}

/** Starts the client as a trial would, with the user's login, and gives it no prompt. */
function shakeHands(client: Client, arm: Setting, site: Site, signal?: AbortSignal): Promise<Session> {
  return withScratch(site, async (scratch) => {
    const workspace = { dir: join(scratch, 'work'), env: {}, readable: [], hidden: [], readOnly: [] };
    mkdirSync(workspace.dir);
    const staging = { clientPath: client.path, arm: { ...arm, claude_md: null }, site, scratch, workspace };
    const invocation = stageClient({ ...staging, scriptedUrl: null, maxTurns: 1 });
    const session = await runSession(invocation, {
      messages: [],
      approve: () => [],
      timeoutMs: 60_000,
      idleMs: 60_000,
      signal,
    });
    signal?.throwIfAborted();
    const ending = classifyEnding(
      { ...session, messageCount: 1 },
      { model: arm.model, version: client.version },
    );
    if (ending.outcome === 'parked') throw new ExplainedError(...ending.causes);
    return session;
  });
}

function appliedIn(answers: unknown): Applied {
  const applied = Handshake.safeParse(answers).data?.get_settings.applied;
  if (!applied) throw new ExplainedError(NO_HANDSHAKE);
  return { model: applied.model, effort: applied.effort ?? null };
}
