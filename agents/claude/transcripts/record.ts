import * as z from 'zod';
import { callOf } from '../session/events.ts';

/** What one line of a transcript says, as far as an audit or a stop gate cares. */
export type Entry =
  | {
      kind: 'reply';
      id: string;
      model: string;
      effort: string | undefined;
      usage: Usage;
      sideCalls: SideCall[];
    }
  /** The user wrote. */
  | { kind: 'message' }
  /** The client began a turn by itself, as when a background command ends. */
  | { kind: 'wakeup' }
  /** `hook` is missing where the row does not say who blocked. */
  | { kind: 'block'; event: string; hook: string | undefined; text: string }
  /** Says which Stop hook wrote `text`, which a block by JSON leaves out. */
  | { kind: 'author'; hook: string; text: string }
  /** The Stop hooks have all run. */
  | { kind: 'stop' }
  | { kind: 'other' };

/** `calls` are of skills, agents and servers: each with an id, and as `callOf` words it. */
export type TranscriptRecord = Entry & Stamp & { calls?: [id: string, call: string][] };
export type Reading = TranscriptRecord | 'unreadable' | 'unknown';

const Count = z.number().nonnegative().nullish();
const Usage = z.object({
  input_tokens: Count,
  cache_creation_input_tokens: Count,
  cache_creation: z.object({ ephemeral_1h_input_tokens: Count }).nullish().catch(null),
  cache_read_input_tokens: Count,
  output_tokens: Count,
});
type Usage = z.infer<typeof Usage>;

/** A call that the API made within a reply. The reply's own counts leave it out. */
const SideCall = Usage.extend({
  type: z.enum(['advisor_message', 'compaction']),
  model: z.string().nullish(),
});
type SideCall = z.infer<typeof SideCall>;
const ReplyUsage = Usage.extend({
  iterations: z
    .array(z.looseObject({ type: z.string() }))
    .nullish()
    .catch(null),
});

const Stamp = z.object({
  type: z.string(),
  timestamp: z.string().optional(),
  uuid: z.string().optional(),
  sessionId: z.string().optional(),
  isSidechain: z.boolean().optional(),
  cwd: z.string().optional(),
  version: z.string().optional(),
});
type Stamp = z.infer<typeof Stamp>;

const Part = z.object({
  type: z.string(),
  text: z.string().optional(),
  is_error: z.boolean().nullish(),
  content: z.unknown().optional(),
});
const Content = z.union([z.string(), z.array(Part)]);
const Origin = z.object({ kind: z.string() }).nullish();

const AssistantRow = z.object({
  effort: z.string().nullish().catch(null),
  message: z.object({ id: z.string(), model: z.string().default('unknown'), usage: ReplyUsage }),
});
const UserRow = z.object({
  message: z.object({ content: Content }),
  isMeta: z.boolean().optional(),
  isCompactSummary: z.boolean().optional(),
  origin: Origin,
});
const AttachmentRow = z.object({ attachment: z.looseObject({ type: z.string() }) });
const Queued = z.object({
  commandMode: z.string().optional(),
  isMeta: z.boolean().optional(),
  origin: Origin,
});
const HookNote = z.object({
  hookEvent: z.string(),
  command: z.string().optional(),
  stdout: z.string().optional(),
  blockingError: z.object({ blockingError: z.string(), command: z.string() }).optional(),
});
const SystemRow = z.object({ subtype: z.string().optional(), content: z.string().optional().catch('') });

/** Rows that hold no usage and no message. Any other type is counted as unknown. */
export const BOOKKEEPING = `agent-color agent-name agent-setting ai-title api-request api-request-blob
  api-request-route api-request-shape atis-latch attribution-snapshot call-started content-replacement
  cost-state custom-title file-history-snapshot last-prompt mode permission-mode pr-link progress
  queue-operation summary tag tools-used worktree-state`.split(/\s+/);

const OTHER = { kind: 'other' } as const;
const STOP_FEEDBACK = /^(?:Subagent)?Stop hook feedback:\s*(?:- )?/;
const LOCAL_ECHO = /^(?:<(?:command-name|local-command-\w+|bash-\w+)>|\[Request interrupted by user)/;
const RELAYED = /^<(?:task-notification|teammate-message)[ >]/;

export const isStopEvent = (event: string) => event === 'Stop' || event === 'SubagentStop';

export function readRecord(line: string): Reading {
  let row: unknown;
  try {
    row = JSON.parse(line);
  } catch {
    return 'unreadable';
  }
  const stamp = Stamp.safeParse(row).data;
  const entry = stamp && entryOf(stamp, row);
  if (!entry) return 'unknown';
  const calls = CALLS.test(line) ? callsOf(stamp, row) : [];
  return Object.assign(stamp, entry, calls.length > 0 && { calls });
}

/** Whether a line may tell of a call of a skill, an agent or a server. */
export const CALLS = /"name": ?"(?:Skill"|Agent"|Task"|mcp__)|<command-name>/;

const ToolUse = z.object({ id: z.string(), name: z.string(), input: z.record(z.string(), z.unknown()) });
const Spoken = z.object({ message: z.object({ content: z.union([z.string(), z.array(z.unknown())]) }) });

function callsOf({ type, uuid, timestamp }: Stamp, row: unknown): [id: string, call: string][] {
  const parts = [Spoken.safeParse(row).data?.message.content ?? []].flat();
  return parts.flatMap((part): [string, string][] => {
    const words = typeof part === 'string' ? part : (Part.safeParse(part).data?.text ?? '');
    // A command that the user types is a use of its skill too.
    const typed =
      type === 'user' ? /^(?:<command-message>.*\s*)?<command-name>(.*?)</.exec(words)?.[1] : undefined;
    const use = typed
      ? { id: uuid ?? timestamp ?? '', name: 'Skill', input: { skill: typed } }
      : ToolUse.safeParse(part).data;
    const call = use && callOf(use.name, use.input);
    return call ? [[use.id, call]] : [];
  });
}

function entryOf({ type, isSidechain = false }: Stamp, row: unknown): Entry | undefined {
  if (type === 'assistant') return fromAssistant(row);
  if (type === 'user') return fromUser(row, isSidechain);
  if (type === 'attachment') return fromAttachment(row, isSidechain);
  if (type === 'system') return fromSystem(row);
  return BOOKKEEPING.includes(type) ? OTHER : undefined;
}

function fromAssistant(row: unknown): Entry | undefined {
  const { message, effort } = AssistantRow.safeParse(row).data ?? {};
  if (!message) return undefined;
  // The client's own notice of an API failure: no model was called.
  if (message.model === '<synthetic>') return OTHER;
  const { id, model, usage } = message;
  const sideCalls = (usage.iterations ?? []).flatMap((call) =>
    call.type === 'message' ? [] : (SideCall.safeParse(call).data ?? []),
  );
  return { kind: 'reply', id, model, effort: effort ?? undefined, usage, sideCalls };
}

function fromUser(row: unknown, inSubagent: boolean): Entry | undefined {
  const user = UserRow.safeParse(row).data;
  if (!user) return undefined;
  const { content } = user.message;
  const result = typeof content === 'string' ? undefined : content.find(({ type }) => type === 'tool_result');
  if (result) {
    const refusal = result.is_error && typeof result.content === 'string' ? result.content : '';
    return blockAfter(/^PreToolUse:\S+ hook error: /, refusal, 'PreToolUse') ?? OTHER;
  }
  const text = typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('');
  if (user.isMeta) return blockAfter(STOP_FEEDBACK, text, inSubagent ? 'SubagentStop' : 'Stop') ?? OTHER;
  if (user.isCompactSummary || LOCAL_ECHO.test(text)) return OTHER;
  return { kind: inSubagent || isRelayed(user.origin) || RELAYED.test(text) ? 'wakeup' : 'message' };
}

function fromAttachment(row: unknown, inSubagent: boolean): Entry | undefined {
  const attachment = AttachmentRow.safeParse(row).data?.attachment;
  if (attachment?.type === 'queued_command') {
    const { commandMode = 'prompt', isMeta, origin } = Queued.safeParse(attachment).data ?? {};
    return commandMode === 'prompt' && !isMeta && !isRelayed(origin) && !inSubagent
      ? { kind: 'message' }
      : OTHER;
  }
  const note = HookNote.safeParse(attachment).data;
  if (note?.blockingError) {
    const { command: hook, blockingError: text } = note.blockingError;
    return isStopEvent(note.hookEvent)
      ? { kind: 'author', hook, text }
      : { kind: 'block', event: note.hookEvent, hook, text };
  }
  // Context that a Stop hook adds also keeps the model working, though no feedback row is written.
  if (note && isStopEvent(note.hookEvent) && /"additionalContext"\s*:\s*"[^"]/.test(note.stdout ?? ''))
    return { kind: 'block', event: note.hookEvent, hook: note.command, text: note.stdout ?? '' };
  return attachment && OTHER;
}

function fromSystem(row: unknown): Entry {
  const { subtype, content = '' } = SystemRow.safeParse(row).data ?? {};
  if (subtype === 'stop_hook_summary') return { kind: 'stop' };
  return blockAfter(/^UserPromptSubmit operation blocked by hook:\s*/, content, 'UserPromptSubmit') ?? OTHER;
}

/** A block by exit 2 goes on as "[command]: reason". */
function blockAfter(lead: RegExp, content: string, event: string): Entry | undefined {
  if (!lead.test(content)) return undefined;
  const text = content.replace(lead, '');
  return { kind: 'block', event, hook: /^\[([^]*?)\]: /.exec(text)?.[1], text };
}

function isRelayed(origin: z.infer<typeof Origin>): boolean {
  return Boolean(origin && origin.kind !== 'human');
}
