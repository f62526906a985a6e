import * as z from 'zod';
import type { PartKind } from '../../../core/setup/parts.ts';

/** A field that a newer client may drop or reshape without making the event unreadable. */
const maybe = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const text = maybe(z.string());
const count = z.number().int().nonnegative();

const Window = z.object({ utilization: maybe(z.number()), resetsAt: maybe(z.number()) });
export const RateLimit = Window.extend({
  status: text,
  rateLimitType: text,
  overageStatus: text,
  isUsingOverage: maybe(z.boolean()),
  overageInUse: maybe(z.boolean()),
  unifiedWindows: maybe(z.record(z.string(), Window)),
});
export type RateLimit = z.infer<typeof RateLimit>;

/** Each of these means that money is being spent, whatever the status. A refusal of credits spends nothing. */
export const spendsCredits = ({ isUsingOverage, overageInUse, rateLimitType, status }: RateLimit) =>
  isUsingOverage === true || overageInUse === true || (rateLimitType === 'overage' && status !== 'rejected');

export const ResultEvent = z.object({
  type: z.literal('result'),
  subtype: z.string(),
  is_error: z.boolean(),
  session_id: text,
  num_turns: maybe(count),
  total_cost_usd: maybe(z.number().nonnegative()),
  modelUsage: maybe(
    z.record(
      z.string(),
      z.object({
        inputTokens: count,
        outputTokens: count,
        cacheReadInputTokens: count.default(0),
        cacheCreationInputTokens: count.default(0),
      }),
    ),
  ),
  terminal_reason: text,
  stop_reason: text,
  api_error: text,
  api_error_status: maybe(z.number()),
  startup_failure_reason: text,
  result: text,
  errors: maybe(z.array(z.string())),
  origin: maybe(z.object({ kind: text })),
});
export type ResultEvent = z.infer<typeof ResultEvent>;

const ContentBlock = z.object({
  type: z.string(),
  text,
  name: text,
  input: maybe(z.record(z.string(), z.unknown())),
  content: text,
  is_error: maybe(z.boolean()),
});

const ClientEvent = z.discriminatedUnion('type', [
  ResultEvent,
  z.object({
    type: z.literal('system'),
    subtype: text,
    session_id: text,
    claude_code_version: text,
    sandbox_enabled: maybe(z.boolean()),
    mcp_servers: maybe(z.array(z.object({ name: z.string(), status: z.string() }))),
    state: text,
    exit_code: maybe(z.number()),
    tasks: maybe(z.array(z.unknown())),
  }),
  z.object({
    type: z.literal('assistant'),
    parent_tool_use_id: text,
    error: text,
    api_error_params: maybe(z.object({ rate_limit_info: RateLimit })),
    message: z.object({ id: z.string(), model: z.string(), content: z.array(ContentBlock).catch([]) }),
  }),
  z.object({ type: z.literal('user'), message: z.object({ content: z.array(ContentBlock).catch([]) }) }),
  z.object({ type: z.literal('stream_event'), event: z.object({ type: z.string() }) }),
  z.object({ type: z.literal('rate_limit_event'), rate_limit_info: RateLimit }),
  z.object({
    type: z.literal('control_response'),
    response: z.object({ request_id: z.string(), response: z.unknown().optional() }),
  }),
]);
export type ClientEvent = z.infer<typeof ClientEvent>;

/** One line of stream-json. Unknown events and fields, and lines that are not JSON, are ignored. */
export function parseEvent(line: string): ClientEvent | undefined {
  if (!line.startsWith('{')) return undefined;
  try {
    return ClientEvent.safeParse(JSON.parse(line)).data;
  } catch {
    return undefined;
  }
}

export function userMessage(content: string): string {
  return `${JSON.stringify({ type: 'user', message: { role: 'user', content } })}\n`;
}

export function controlRequest(subtype: string, more: object = {}): string {
  return `${JSON.stringify({ type: 'control_request', request_id: subtype, request: { subtype, ...more } })}\n`;
}

/** What a tool call asks of the set-up, as `skill NAME`, `agent NAME` or `mcp TOOL`. */
export function callOf(tool: string, input: Record<string, unknown>): string | undefined {
  const named = (kind: PartKind, name: unknown) =>
    typeof name === 'string' ? `${kind} ${name.trim().replace(/^\//, '').slice(0, 200)}` : undefined;
  if (tool === 'Skill') return named('skill', input['skill'] ?? input['command']);
  if (tool === 'Agent' || tool === 'Task') return named('agent', input['subagent_type']);
  return tool.startsWith('mcp__') ? named('mcp', tool) : undefined;
}
