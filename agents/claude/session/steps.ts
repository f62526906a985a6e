import * as z from 'zod';
import type { ModelStep } from '../../../core/run/trial.ts';
import { abridged } from '../../../core/text.ts';

/** Of each text. It keeps the memory for one trial small, whatever its commands printed. */
const MAX_CHARACTERS = 8000;

const text = z.string().default('').catch('');
const listOf = <Item extends z.ZodType>(item: Item) => z.array(item).default([]).catch([]);

const Content = z.object({
  type: text,
  text,
  thinking: text,
  id: text,
  name: text,
  input: z.record(z.string(), z.unknown()).default({}).catch({}),
  tool_use_id: text,
  content: z
    .union([z.string(), z.array(z.object({ type: text, text }))])
    .default('')
    .catch(''),
  is_error: z.boolean().default(false).catch(false),
});
type Content = z.infer<typeof Content>;

const Event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('system'), subtype: text, cwd: text, tool_use_id: text }),
  z.object({ type: z.literal('result'), permission_denials: listOf(z.object({ tool_use_id: text })) }),
  z.object({
    type: z.literal(['assistant', 'user']),
    parent_tool_use_id: text,
    message: z.object({ model: text, content: listOf(Content) }),
    tool_result_meta: listOf(z.object({ id: text, refused_by: text })),
  }),
]);

type Call = Extract<ModelStep, { kind: 'call' }>;

/** Folds a client's stream into what the model said and did, in order. The stream may end anywhere. */
export class StepReader {
  readonly steps: ModelStep[] = [];
  private readonly calls = new Map<string, Call>();
  private workspace = '';

  read(line: string): void {
    const event = parse(line);
    if (!event) return;
    if (event.type === 'system') {
      this.workspace ||= event.cwd;
      if (event.subtype === 'permission_denied') this.deny(event.tool_use_id);
    } else if (event.type === 'result') {
      for (const { tool_use_id } of event.permission_denials) this.deny(tool_use_id);
    } else {
      const isModel = event.type === 'assistant' && event.message.model !== '<synthetic>';
      for (const content of event.message.content)
        this.add(content, isModel, event.parent_tool_use_id !== '');
      // A trial that was cut short has no result to list its denials.
      for (const { id, refused_by } of event.tool_result_meta) if (refused_by) this.deny(id);
    }
  }

  private add(content: Content, isModel: boolean, subagent: boolean): void {
    if (content.type === 'tool_result') return this.answer(content);
    if (content.type === 'tool_use') {
      const input = abridged(this.describeInput(content.input), MAX_CHARACTERS);
      const call: Call = { kind: 'call', subagent, tool: content.name, input, output: '', end: 'unanswered' };
      this.calls.set(content.id, call);
      return void this.steps.push(call);
    }
    const words = content.text || content.thinking;
    const kind = !isModel ? 'notice' : content.thinking ? 'thought' : 'message';
    if (words) this.steps.push({ kind, subagent, text: abridged(words, MAX_CHARACTERS) });
  }

  private answer({ tool_use_id, content, is_error }: Content): void {
    const call = this.calls.get(tool_use_id);
    if (!call) return;
    const output =
      typeof content === 'string' ? content : content.map((part) => part.text || `(${part.type})`).join('\n');
    call.output = abridged(output, MAX_CHARACTERS);
    if (call.end !== 'denied') call.end = is_error ? 'error' : 'done';
  }

  private deny(id: string): void {
    const call = this.calls.get(id);
    if (call) call.end = 'denied';
  }

  /** The command or the file leads, and a replacement reads as a diff. */
  private describeInput(input: Content['input']): string {
    const { command, file_path, old_string, new_string, ...others } = input;
    const show = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));
    const given = (value: unknown, describe: (words: string) => string) =>
      value === undefined || value === false ? [] : [describe(show(value))];
    const inside = `${this.workspace}/`;
    return [
      ...given(command, String),
      ...given(file_path, (path) =>
        this.workspace && path.startsWith(inside) ? path.slice(inside.length) : path,
      ),
      ...given(old_string, (lines) => lines.replace(/^/gm, '- ')),
      ...given(new_string, (lines) => lines.replace(/^/gm, '+ ')),
      ...Object.entries(others).flatMap(([key, value]) => given(value, (words) => `${key}: ${words}`)),
    ].join('\n');
  }
}

function parse(line: string): z.infer<typeof Event> | undefined {
  // Most of a stream is partial messages, which the whole ones repeat.
  if (line.startsWith('{"type":"stream_event"')) return undefined;
  try {
    return Event.safeParse(JSON.parse(line)).data;
  } catch {
    return undefined;
  }
}
