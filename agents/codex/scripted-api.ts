// Enough of the Responses API, on loopback, to drive the real Codex. Rehearsals and proofs use it.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import type { Repair } from '../../core/run/trial.ts';
import { shellQuote } from '../../core/text.ts';
import type { ModelScript } from '../agent.ts';
import { serveOnLoopback } from '../shared/loopback.ts';

const RequestBody = z.looseObject({
  model: z.string(),
  reasoning: z.looseObject({ effort: z.string().optional() }).nullish(),
  service_tier: z.string().optional(),
  tools: z.array(z.looseObject({ name: z.string().optional() })).optional(),
  input: z.array(z.looseObject({ type: z.string().optional(), output: z.unknown().optional() })),
});

export interface ApiRequest {
  /** How many requests this thread made before. */
  index: number;
  headers: IncomingMessage['headers'];
  body: z.infer<typeof RequestBody>;
}

export interface Reply {
  text?: string;
  /** A command to run. Without one the turn ends. */
  shell?: string;
  /** Any other output. */
  items?: object[];
  tokens?: { input: number; cached: number; output: number };
  headers?: Record<string, string>;
  /** Answers in some other way instead. */
  instead?: (response: ServerResponse) => void;
}

export type Script = (request: ApiRequest) => Reply | Promise<Reply>;

export async function startScriptedApi(script: Script) {
  const requests: ApiRequest[] = [];
  const counts = new Map<unknown, number>();
  const server = await serveOnLoopback(async (incoming, response) => {
    if (incoming.method !== 'POST' || !incoming.url?.endsWith('/responses'))
      return void response.writeHead(404).end();
    const { headers } = incoming;
    const request = {
      index: counts.get(headers['thread-id']) ?? 0,
      headers,
      body: RequestBody.parse(await json(incoming)),
    };
    counts.set(headers['thread-id'], request.index + 1);
    const serial = requests.push(request);
    const reply = await script(request);
    if (reply.instead) reply.instead(response);
    else send(response, reply, request, serial);
  });
  return { ...server, requests };
}

/** A script that gives each thread these replies in order, and then repeats the last. */
export const inOrder =
  (replies: Reply[]): Script =>
  ({ index }) =>
    replies[Math.min(index, replies.length - 1)] ?? {};

function send(response: ServerResponse, reply: Reply, { body }: ApiRequest, serial: number): void {
  const { text, shell, items = [], tokens = { input: 1300, cached: 1000, output: 50 } } = reply;
  const emit = (type: string, data: object) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  const id = `resp_${serial}`;
  response.writeHead(200, { 'content-type': 'text/event-stream', ...reply.headers });
  emit('response.created', { response: { id } });
  const output = [
    ...items,
    ...(text
      ? [
          {
            type: 'message',
            id: `msg_${serial}`,
            role: 'assistant',
            content: [{ type: 'output_text', text }],
          },
        ]
      : []),
    ...(shell ? [shellCall(shell, body, `call_${serial}`)] : []),
  ];
  for (const [output_index, item] of output.entries())
    emit('response.output_item.done', { output_index, item });
  const usage = {
    input_tokens: tokens.input,
    input_tokens_details: { cached_tokens: tokens.cached },
    output_tokens: tokens.output,
    total_tokens: tokens.input + tokens.output,
  };
  emit('response.completed', { response: { id, usage } });
  response.end();
}

/** Current models have one tool, which runs JavaScript. Older ones call the shell directly. */
function shellCall(cmd: string, { tools }: ApiRequest['body'], call_id: string): object {
  const args = JSON.stringify({ cmd, yield_time_ms: 30_000 });
  return tools?.some(({ name }) => name === 'exec_command')
    ? { type: 'function_call', call_id, name: 'exec_command', arguments: args }
    : {
        type: 'custom_tool_call',
        call_id,
        name: 'exec',
        input: `// @exec: {"yield_time_ms": 60000}\ntext(await tools.exec_command(${args}));`,
      };
}

/** A rehearsal's model. It finds the mended files in its temporary folder, since a command can hold only so much. */
export function scriptedModel({ act, scale }: ModelScript, workspaceDir: string, tmpDir: string): Script {
  const tokens = { input: 1000 + Math.round(100 * scale), cached: 1000, output: Math.round(400 * scale) };
  const replies = Array.isArray(act)
    ? act.map((text) => ({ text }))
    : repairReplies(act, workspaceDir, tmpDir);
  return inOrder(replies.map((reply) => ({ ...reply, tokens })));
}

function repairReplies(
  { check, edits, writes, deletes }: Repair,
  workspaceDir: string,
  tmpDir: string,
): Reply[] {
  const mended = new Map<string, string>();
  for (const { file, from, to } of edits)
    mended.set(
      file,
      (mended.get(file) ?? readFileSync(join(workspaceDir, file), 'utf8')).replace(from, () => to),
    );
  for (const { file, content } of writes) mended.set(file, content);
  mkdirSync(tmpDir, { recursive: true, mode: 0o700 });
  const copies = [...mended].map(([file, content], index) => {
    writeFileSync(join(tmpDir, `mended-${index}`), content);
    return `mkdir -p -- ${shellQuote(dirname(file))} && cat "$TMPDIR/mended-${index}" > ${shellQuote(file)}`;
  });
  const mend = [...deletes.map((file) => `rm -- ${shellQuote(file)}`), ...copies].join('\n');
  return [{ shell: check }, { shell: mend || 'true' }, { shell: check }, { text: 'The check passes.' }];
}
