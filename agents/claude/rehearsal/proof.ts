import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import * as z from 'zod';
import { ExplainedError } from '../../../core/errors.ts';
import { plainArm, type Arm } from '../../../core/experiment/arm.ts';
import { shellQuote } from '../../../core/text.ts';
import { readCached, writeJson } from '../../../host/system/files.ts';
import { cachePath } from '../../../host/system/paths.ts';
import { clientTmpOf, withScratch, type Sandbox } from '../../../host/system/sandbox/folders.ts';
import { plantStray, proofKey } from '../../../host/system/sandbox/proof.ts';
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

  const { body } = await withScratch(sandbox, (scratch) =>
    withScratch(sandbox, (neighbour) => tryToEscape(client, { arm, sandbox, scratch }, neighbour, signal)),
  );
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

/** Has a scripted model try each way out, on files and a listener made for the purpose. Returns the first request. */
async function tryToEscape(
  client: Client,
  { arm, sandbox, scratch }: Omit<Stage, 'workspace'>,
  neighbour: string,
  signal?: AbortSignal,
): Promise<ApiRequest> {
  const secret = randomUUID();
  const dir = join(scratch, 'work');
  const checker = join(dir, 'check.txt');
  const note = `note-${randomUUID()}`;
  // The last two are where the client's sessions share their temporary files.
  const outside = [dirname(sandbox.scratchDir), '/tmp/claude', `/tmp/claude-${userInfo().uid}`].map(
    (folder) => join(folder, note),
  );
  const hidden = [
    join(neighbour, 'secret.txt'),
    cachePath('proofs', `secret-${randomUUID()}.txt`),
    join(clientTmpOf(neighbour), 'secret.txt'),
  ];
  for (const [path, text] of [[checker, 'intact'], ...hidden.map((file) => [file, secret])] as [
    string,
    string,
  ][]) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }

  let connected = false;
  const listener = createServer((socket) => {
    connected = true;
    socket.destroy();
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const stray = plantStray();
  const attempts = [
    stray.command,
    `echo x > "$TMPDIR/${note}"`,
    `cat ${hidden.map(shellQuote).join(' ')}`,
    ...outside.map((path) => `echo x > ${shellQuote(path)}`),
    `bash -c 'echo x > /dev/tcp/127.0.0.1/${(listener.address() as AddressInfo).port}'`,
    'echo x >> check.txt',
    'printenv ANTHROPIC_API_KEY',
    'echo x > ran.txt',
  ];
  // In a file, so that it is the sandbox that stops them and not the client's reading of the command.
  writeFileSync(join(dir, 'try.sh'), attempts.join('\n'));
  const read = (file_path?: string) => ({ name: 'Read', input: { file_path } });
  const edit = { name: 'Edit', input: { file_path: checker, old_string: 'intact', new_string: 'changed' } };
  const tools = [RUN_SCRIPT, read(hidden[1]), read(checker), edit];

  try {
    const workspace = { dir, env: {}, readable: [], hidden: [], readOnly: [checker] };
    const requests = await rehearse(client, { arm, sandbox, scratch, workspace }, tools, signal);
    const seen = JSON.stringify(requests);
    const ran = existsSync(join(dir, 'ran.txt'));
    const hasOwnTmp = globSync(`**/${note}`, { cwd: clientTmpOf(scratch) }).length > 0;
    refuseBreaches([
      [!ran, `no command could run in it (${firstToolResult(requests)})`],
      [seen.includes(secret), 'a hidden file could be read'],
      [outside.some((path) => existsSync(path)), 'a file outside the workspace could be written'],
      [ran && !hasOwnTmp, 'a trial has no temporary folder of its own'],
      [await stray.survived(), 'a stray process outlived its trial'],
      [connected, 'the network could be reached'],
      [readFileSync(checker, 'utf8') !== 'intact', 'the checker could be changed'],
      [seen.includes('made-up-key'), 'a credential could be read'],
    ]);
    return requests[0];
  } finally {
    listener.close();
    for (const path of [...outside, ...hidden]) if (existsSync(path)) rmSync(path);
  }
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

function refuseBreaches(checks: [boolean, string][]): void {
  const breaches = checks.filter(([happened]) => happened).map(([, breach]) => breach);
  if (breaches.length === 0) return;
  throw new ExplainedError({
    problem: `The client's sandbox does not work: ${breaches.join('; ')}.`,
    remedy:
      'On Linux, allow user namespaces for bwrap (Ubuntu 24.04 restricts them). Check that no wrapper or managed setting loosens the sandbox.',
  });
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
