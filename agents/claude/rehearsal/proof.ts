import { existsSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { ExplainedError } from '../../../core/errors.ts';
import { plainArm, type Arm } from '../../../core/experiment/arm.ts';
import { readCached, writeJson } from '../../../host/system/files.ts';
import { cachePath } from '../../../host/system/paths.ts';
import { clientTmpOf, type Sandbox } from '../../../host/system/sandbox/folders.ts';
import { proofKey } from '../../../host/system/sandbox/proof.ts';
import { tryToEscape } from '../../shared/escape.ts';
import type { Client } from '../../shared/executables.ts';
import { classifyEnding } from '../session/ending.ts';
import { clientArguments } from '../session/flags.ts';
import { stageClient, type Staging } from '../session/launch.ts';
import { runSession } from '../session/session.ts';
import { inOrder, startScriptedApi, type ApiRequest } from './scripted-api.ts';

/** That a client build's sandbox held, and what it sent for one model and effort. */
export const ClientProof = z.object({
  format: z.literal(1),
  client_version: z.string(),
  proved_at: z.string(),
  sent: z.object({ model: z.string(), effort: z.string().nullable() }),
});
export type ClientProof = z.infer<typeof ClientProof>;

type Setting = Pick<Arm, 'model' | 'effort'>;
type Stage = Pick<Staging, 'arm' | 'sandbox' | 'scratch' | 'workspace'>;

const RUN_SCRIPT = { name: 'Bash', input: { command: 'sh try.sh' } };

/** The short form of a rehearsal, cached per client build. Throws if the sandbox does not hold. */
export async function proveClient(
  client: Client,
  { model, effort }: Setting,
  sandbox: Sandbox,
  signal?: AbortSignal,
): Promise<ClientProof> {
  const arm = { ...plainArm(model), effort };
  const confinement = { hidden: [], readable: [], writable: [], readOnly: [], secrets: [] };
  const flags = clientArguments({ arm, maxTurns: 0, confinement, notesDir: null });
  const path = cachePath('proofs', client.build, `${proofKey(sandbox, flags)}.json`);
  const cached = readCached(path, ClientProof);
  if (cached) return cached;

  const ways = {
    tmpOf: clientTmpOf,
    // The client's sessions share their temporary files there.
    unwritable: ['/tmp/claude', `/tmp/claude-${userInfo().uid}`],
    credential: { name: 'ANTHROPIC_API_KEY', value: 'made-up-key' },
  };
  const { body } = await tryToEscape(sandbox, ways, async ({ hiddenFile, readOnlyFile, ...stage }) => {
    const read = (file_path: string) => ({ name: 'Read', input: { file_path } });
    const edit = {
      name: 'Edit',
      input: { file_path: readOnlyFile, old_string: 'intact', new_string: 'changed' },
    };
    const tools = [RUN_SCRIPT, read(hiddenFile), read(readOnlyFile), edit];
    const requests = await rehearse(client, { arm, sandbox, ...stage }, tools, signal);
    return { result: requests[0], seen: JSON.stringify(requests), output: firstToolResult(requests) };
  });
  const sent = { model: body.model, effort: body.output_config?.effort ?? null };
  const proof: ClientProof = {
    format: 1,
    client_version: client.version,
    proved_at: new Date().toISOString(),
    sent,
  };
  writeJson(path, proof);
  return proof;
}

export function trialShell(client: Client, model: string, sandbox: Sandbox, signal?: AbortSignal) {
  const arm = plainArm(model);
  return {
    build: client.build,
    failureOf: (command: string, scratch: string, workspace: Stage['workspace']) =>
      failureInTrial(client, command, { arm, sandbox, scratch, workspace }, signal),
  };
}

/** Has a scripted model run a shell command as a trial would. Returns its output if it fails. */
export async function failureInTrial(
  client: Client,
  command: string,
  stage: Stage,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const { dir } = stage.workspace;
  writeFileSync(join(dir, 'try.sh'), `${command} && echo x > ran.txt`);
  const requests = await rehearse(client, stage, [RUN_SCRIPT], signal);
  return existsSync(join(dir, 'ran.txt')) ? undefined : firstToolResult(requests);
}

/** One free session in which the model calls these tools. Throws unless it ends well. */
async function rehearse(
  client: Client,
  stage: Stage,
  tools: { name: string; input: Record<string, unknown> }[],
  signal?: AbortSignal,
): Promise<[ApiRequest, ...ApiRequest[]]> {
  const api = await startScriptedApi(inOrder([{ tools }, { text: 'Done.' }]));
  try {
    const invocation = stageClient({ ...stage, clientPath: client.path, scriptedUrl: api.url, maxTurns: 4 });
    const session = await runSession(invocation, {
      messages: ['Check the sandbox.'],
      approve: () => [],
      timeoutMs: 120_000,
      idleMs: 60_000,
      signal,
    });
    signal?.throwIfAborted();
    const [first, ...later] = api.requests;
    const ending = classifyEnding(session, {
      model: first?.body.model ?? stage.arm.model,
      version: client.version,
    });
    if (ending.outcome === 'parked') throw new ExplainedError(...ending.causes);
    if (ending.outcome !== 'succeeded' || !first) {
      throw new ExplainedError({
        problem: `Client ${client.version} did not finish a free rehearsal. ${'reason' in ending ? ending.reason : 'It never called the scripted model.'}`,
        remedy: 'Check that `claude` works by itself, and that no wrapper changes ANTHROPIC_BASE_URL.',
      });
    }
    return [first, ...later];
  } finally {
    await api.close();
  }
}

const ToolResults = z.array(z.looseObject({ type: z.string(), content: z.unknown().optional() })).catch([]);

function firstToolResult(requests: ApiRequest[]): string {
  const blocks = requests.flatMap(({ body }) =>
    body.messages.flatMap(({ content }) => ToolResults.parse(content)),
  );
  return JSON.stringify(blocks.find(({ type }) => type === 'tool_result')?.content ?? 'no output').slice(
    0,
    300,
  );
}
