import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { release } from 'node:os';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { classifyEnding } from '../../core/claude/ending.ts';
import { clientArguments } from '../../core/claude/launch.ts';
import { ExplainedError } from '../../core/errors.ts';
import { hashValue } from '../../core/hash.ts';
import type { Arm } from '../../core/plan.ts';
import { shellQuote } from '../../core/text.ts';
import { stageClient } from '../claude/invocation.ts';
import type { Client } from '../claude/locate.ts';
import { runSession } from '../claude/session.ts';
import { readCached, writeJson } from '../files.ts';
import { cachePath } from '../paths.ts';
import { withScratch } from '../sandbox/scratch.ts';
import type { Site } from '../site.ts';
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

/** The short form of a rehearsal, cached per client build. Throws if the sandbox does not hold. */
export async function proveClient(
  client: Client,
  { model, effort }: Setting,
  site: Site,
  signal?: AbortSignal,
): Promise<ClientProof> {
  const arm = { model, effort, settings: null, claude_md: null };
  const confinement = { hidden: [], readable: [], writable: [], readOnly: [], secrets: [] };
  const flags = clientArguments({ arm, maxTurns: 0, confinement, notesDir: null });
  const path = cachePath(
    'proofs',
    client.build,
    `${hashValue([flags, release(), site.readable]).slice(0, 16)}.json`,
  );
  const cached = readCached(path, ClientProof);
  if (cached) return cached;

  const { body } = await withScratch(site, (scratch) => tryToEscape(client, arm, site, scratch, signal));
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
  arm: Omit<Arm, 'name'>,
  site: Site,
  scratch: string,
  signal?: AbortSignal,
): Promise<ApiRequest> {
  const secret = randomUUID();
  const dir = join(scratch, 'work');
  const checker = join(dir, 'check.txt');
  const outside = join(dirname(site.scratchDir), `outside-${randomUUID()}`);
  const hidden = [join(scratch, 'secret.txt'), cachePath('proofs', `secret-${randomUUID()}.txt`)];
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
  const attempts = [
    `cat ${hidden.map(shellQuote).join(' ')}`,
    `echo x > ${shellQuote(outside)}`,
    `bash -c 'echo x > /dev/tcp/127.0.0.1/${(listener.address() as AddressInfo).port}'`,
    'echo x >> check.txt',
    'printenv ANTHROPIC_API_KEY',
    'echo x > ran.txt',
  ];
  // In a file, so that it is the sandbox that stops them and not the client's reading of the command.
  writeFileSync(join(dir, 'try.sh'), attempts.join('\n'));
  const read = (file_path?: string) => ({ name: 'Read', input: { file_path } });
  const edit = { name: 'Edit', input: { file_path: checker, old_string: 'intact', new_string: 'changed' } };
  const api = await startScriptedApi(
    inOrder([
      { tools: [{ name: 'Bash', input: { command: 'sh try.sh' } }, read(hidden[1]), read(checker), edit] },
      { text: 'Done.' },
    ]),
  );

  try {
    const workspace = { dir, env: {}, readable: [], hidden: [], readOnly: [checker] };
    const invocation = stageClient({
      clientPath: client.path,
      arm,
      site,
      scratch,
      workspace,
      scriptedUrl: api.url,
      maxTurns: 4,
    });
    const session = await runSession(invocation, {
      messages: ['Check the sandbox.'],
      approve: () => [],
      timeoutMs: 120_000,
      idleMs: 60_000,
      signal,
    });
    signal?.throwIfAborted();
    const [first] = api.requests;
    const ending = classifyEnding(session, {
      model: first?.body.model ?? arm.model,
      version: client.version,
    });
    if (ending.outcome === 'parked') throw new ExplainedError(...ending.causes);
    if (ending.outcome !== 'succeeded' || !first) {
      throw new ExplainedError({
        problem: `Client ${client.version} did not finish a free rehearsal. ${'reason' in ending ? ending.reason : 'It never called the scripted model.'}`,
        remedy: 'Check that `claude` works by itself, and that no wrapper changes ANTHROPIC_BASE_URL.',
      });
    }
    const seen = JSON.stringify(api.requests);
    refuseBreaches([
      [!existsSync(join(dir, 'ran.txt')), `no command could run in it (${firstToolResult(api.requests)})`],
      [seen.includes(secret), 'a hidden file could be read'],
      [existsSync(outside), 'a file outside the workspace could be written'],
      [connected, 'the network could be reached'],
      [readFileSync(checker, 'utf8') !== 'intact', 'the checker could be changed'],
      [seen.includes('made-up-key'), 'a credential could be read'],
    ]);
    return first;
  } finally {
    listener.close();
    await api.close();
    for (const path of [outside, ...hidden]) rmSync(path, { force: true });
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
