import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ExplainedError } from '../../core/errors.ts';
import type { ArmSpec } from '../../core/experiment/arm.ts';
import { Effort } from '../../core/experiment/parts/effort.ts';
import { runBounded } from '../../host/system/process.ts';
import { withScratch, type Sandbox } from '../../host/system/sandbox/folders.ts';
import type { Applied, CurrentSetting } from '../agent.ts';
import type { Client } from '../shared/executables.ts';
import { keyHelper } from './account/api-key.ts';
import { withLogin } from './account/login.ts';
import { executables } from './executables.ts';
import { proveClient } from './rehearsal/proof.ts';
import { classifyEnding, type Session } from './session/ending.ts';
import { loginEnvironment } from './session/environment.ts';
import {
  appliedCauses,
  Handshake,
  handshakeCauses,
  handshakeLines,
  NO_HANDSHAKE,
} from './session/handshake.ts';
import { stageClient } from './session/launch.ts';
import { StreamObserver } from './session/observer.ts';
import { runSession } from './session/session.ts';

/** What the client would really send for an arm. Throws if that is not what the arm asks for. No model is called. */
export async function inspectArm(
  client: Client,
  arm: ArmSpec,
  sandbox: Sandbox,
  rehearsal: boolean,
  signal?: AbortSignal,
  metered = false,
): Promise<Applied> {
  const [proof, said] = await Promise.all([
    proveClient(client, arm, sandbox, signal),
    rehearsal ? undefined : askClient(client, arm, sandbox, metered, signal),
  ]);
  const causes = appliedCauses(proof.sent, { ...arm, arm: arm.name });
  if (causes.length > 0) throw new ExplainedError(...causes);
  return said ?? proof.sent;
}

/** Like `inspectArm`, but it only listens: what the client would apply may be something else than was asked. */
export async function askWhatApplies(client: Client, arm: ArmSpec, sandbox: Sandbox): Promise<Applied> {
  return appliedIn((await shakeHands(client, { ...arm, settings: null }, sandbox)).observer.answers);
}

async function askClient(
  client: Client,
  arm: ArmSpec,
  sandbox: Sandbox,
  metered: boolean,
  signal?: AbortSignal,
): Promise<Applied> {
  const { answers } = (await shakeHands(client, arm, sandbox, metered, signal)).observer;
  const causes = handshakeCauses(
    answers,
    {
      ...arm,
      arm: arm.name,
      version: client.version,
      rehearsal: false,
      metered,
    },
    keyHelper(),
  );
  if (causes.length > 0) throw new ExplainedError(...causes);
  return appliedIn(answers);
}

/** Starts the client as a trial would, with the user's login or key, and gives it no prompt. */
function shakeHands(
  client: Client,
  arm: ArmSpec,
  sandbox: Sandbox,
  metered = false,
  signal?: AbortSignal,
): Promise<Session> {
  return withScratch(sandbox, async (scratch) => {
    const workspace = { dir: join(scratch, 'work'), env: {}, readable: [], hidden: [], readOnly: [] };
    mkdirSync(workspace.dir);
    const staging = {
      clientPath: client.path,
      arm: { ...arm, claude_md: null, setup: undefined },
      sandbox,
      scratch,
      workspace,
    };
    const invocation = stageClient({ ...staging, scriptedUrl: null, metered, maxTurns: 1 });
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

const PREFERENCES = /^(ANTHROPIC_(DEFAULT_\w+_)?MODEL|CLAUDE_CODE_EFFORT_LEVEL)$/;

/** The model and effort that a plain `claude` would use in this folder. No model is called and no hook runs. */
export async function currentSetting(projectDir: string): Promise<CurrentSetting> {
  const client = await executables.locate();
  const preferences = Object.entries(process.env).filter(([name]) => PREFERENCES.test(name));
  const flags =
    '--strict-mcp-config --no-session-persistence --input-format stream-json --output-format stream-json --verbose -p';
  const { stdout } = await withLogin(() =>
    runBounded([client.path, '--settings', '{"disableAllHooks":true}', ...flags.split(' ')], {
      cwd: projectDir,
      env: {
        ...loginEnvironment(),
        ...z.record(z.string(), z.string()).parse(Object.fromEntries(preferences)),
      },
      input: handshakeLines(),
      timeoutMs: 60_000,
      sweep: false,
    }),
  );
  const observer = new StreamObserver();
  for (const line of stdout.split('\n')) observer.observe(line);
  const applied = Handshake.safeParse(observer.answers).data?.get_settings.applied;
  if (applied) return { model: applied.model, effort: Effort.safeParse(applied.effort).data ?? null };
  throw new ExplainedError({
    problem: 'Claude Code did not say which model it uses.',
    remedy: 'Run `calibrate doctor`.',
  });
}
