import type { IncomingMessage, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import { serveOnLoopback } from '../../shared/loopback.ts';

const RequestBody = z.looseObject({
  model: z.string(),
  stream: z.boolean().optional(),
  system: z.union([z.string(), z.array(z.looseObject({ text: z.string() }))]).optional(),
  tools: z.array(z.looseObject({ name: z.string() })).optional(),
  messages: z.array(z.looseObject({ role: z.string(), content: z.unknown() })),
  output_config: z.looseObject({ effort: z.string().optional() }).optional(),
});

export interface ApiRequest {
  session: string;
  /** How many requests this session made before. */
  index: number;
  body: z.infer<typeof RequestBody>;
}

export interface ToolCall {
  name: string;
  input: Record<string, unknown>;
}

export interface Reply {
  text?: string;
  tools?: ToolCall[];
  usage?: Partial<typeof USAGE>;
  model?: string;
  stopReason?: string;
  headers?: Record<string, string>;
  /** Answers with an HTTP error instead of a message. */
  error?: { status: number; type: string; message: string };
}

export type Script = (request: ApiRequest) => Reply | Promise<Reply>;

export interface ScriptedApi {
  url: string;
  requests: ApiRequest[];
  /** Each key and bearer token that came with one of them. */
  credentials: Set<string>;
  close(): Promise<void>;
}

const USAGE = {
  input_tokens: 100,
  cache_creation_input_tokens: 200,
  cache_read_input_tokens: 1000,
  output_tokens: 50,
};

/** Enough of the Messages API, on loopback, to drive the real client.  */
export async function startScriptedApi(script: Script): Promise<ScriptedApi> {
  const requests: ApiRequest[] = [];
  const credentials = new Set<string>();
  const counts = new Map<string, number>();

  async function answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (incoming.method !== 'POST' || new URL(incoming.url ?? '', 'http://api').pathname !== '/v1/messages') {
      return send(response, { error: { status: 404, type: 'not_found_error', message: 'Not scripted' } });
    }
    const session = String(incoming.headers['x-claude-code-session-id']);
    const request = {
      session,
      index: counts.get(session) ?? 0,
      body: RequestBody.parse(await json(incoming)),
    };
    counts.set(session, request.index + 1);
    requests.push(request);
    for (const header of [incoming.headers['x-api-key'], incoming.headers.authorization])
      if (header) credentials.add(String(header).replace(/^Bearer /, ''));
    send(response, await script(request), request);
  }

  return { ...(await serveOnLoopback(answer)), requests, credentials };
}

/** A script that gives each session these replies in order, and then repeats the last. */
export function inOrder(replies: Reply[]): Script {
  return ({ index }) => replies[Math.min(index, replies.length - 1)] ?? {};
}

function send(response: ServerResponse, reply: Reply, request?: ApiRequest): void {
  const sendJson = (status: number, value: unknown) =>
    void response
      .writeHead(status, { 'content-type': 'application/json', ...reply.headers })
      .end(JSON.stringify(value));
  if (reply.error || !request)
    return sendJson(reply.error?.status ?? 500, { type: 'error', error: reply.error });

  const id = `${request.session.slice(0, 8)}_${request.index}`;
  const tools = (reply.tools ?? []).map((tool, n) => ({
    type: 'tool_use' as const,
    id: `toolu_${id}_${n}`,
    ...tool,
  }));
  const content = [...(reply.text ? [{ type: 'text' as const, text: reply.text }] : []), ...tools];
  const usage = { ...USAGE, ...reply.usage };
  const ending = {
    stop_reason: reply.stopReason ?? (tools.length > 0 ? 'tool_use' : 'end_turn'),
    stop_sequence: null,
  };
  const head = {
    id: `msg_${id}`,
    type: 'message',
    role: 'assistant',
    model: reply.model ?? request.body.model,
  };
  if (!request.body.stream) return sendJson(200, { ...head, content, usage, ...ending });

  const emit = (type: string, data: object = {}) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream', ...reply.headers });
  emit('message_start', {
    message: { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
  });
  for (const [index, block] of content.entries()) {
    const [opening, delta] =
      block.type === 'text'
        ? [
            { ...block, text: '' },
            { type: 'text_delta', text: block.text },
          ]
        : [
            { ...block, input: {} },
            { type: 'input_json_delta', partial_json: JSON.stringify(block.input) },
          ];
    emit('content_block_start', { index, content_block: opening });
    emit('content_block_delta', { index, delta });
    emit('content_block_stop', { index });
  }
  emit('message_delta', { delta: ending, usage });
  emit('message_stop');
  response.end();
}
