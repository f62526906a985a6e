import * as z from 'zod';
import { BOOKKEEPING, readRecord } from './record.ts';

/** What a line of a transcript tells of who asked for what, and of what came of it. */
export type SessionEvent = { at: number } & (
  | { kind: 'typed'; text: string; cwd: string | undefined; joinsTurn: boolean }
  | { kind: 'interrupted' }
  /** `target` is a file's path, or a shell command that may write to the files that it names. */
  | { kind: 'edit'; target: string; byShell: boolean; lines: string[] }
  | { kind: 'commit'; id: string }
);

const HEAD_BYTES = 512;
const SCALARS = String.raw`(?:"\w+":(?:"[^"\\]*"|\w+),)*?`;
const IRRELEVANT = new RegExp(
  String.raw`^\{${SCALARS}(?:"type":"(?:${BOOKKEEPING.join('|')})"|"attachment":\{"type":"(?!queued_command))`,
);
const WRITING_TOOL = /"name":"(?:Edit|MultiEdit|Write|Bash)"/;
/** As `git commit` prints it, at the start of a line: "[main (root-commit) 6adca54] Subject". */
const COMMITTED =
  /(?:"|\\n)\[[^\s"\]]+ (?:HEAD |\(root-commit\) )?([\da-f]{7,64})\] |"commit":\{"sha":"([\da-f]{7,64})"/g;

/** Most bytes are tool results and replies, which are searched as they are. Only the few others are parsed. */
export function skimEvents(line: Buffer): SessionEvent[] | undefined {
  const head = line.toString('latin1', 0, HEAD_BYTES);
  if (IRRELEVANT.test(head)) return undefined;
  if (head.includes('"type":"tool_result"')) {
    const text = line.toString('latin1');
    const ids = new Set([...text.matchAll(COMMITTED)].map(([, printed, noted]) => printed ?? noted ?? ''));
    const row = ids.size > 0 ? rowOf(line) : undefined;
    return row && [...ids].map((id) => ({ kind: 'commit', id, at: row.at }));
  }
  const isReply = head.includes('"role":"assistant"');
  if (isReply && !WRITING_TOOL.test(line.toString('latin1'))) return undefined;
  const row = rowOf(line);
  if (!row) return undefined;
  return row.type === 'assistant' ? editsOf(row) : typedIn(row, line);
}

const Edit = z.object({ old_string: z.string().optional(), new_string: z.string().optional() });
const Input = Edit.extend({
  file_path: z.string().optional(),
  content: z.string().optional(),
  command: z.string().optional(),
  edits: z.array(Edit).optional(),
});
const Part = z.object({
  type: z.string(),
  text: z.string().optional(),
  name: z.string().optional(),
  input: Input.optional().catch(undefined),
});
const Content = z.union([
  z.string().transform((text): z.infer<typeof Part>[] => [{ type: 'text', text }]),
  z.array(Part),
]);
const Row = z.object({
  type: z.string(),
  timestamp: z.string(),
  cwd: z.string().optional(),
  message: z.object({ content: Content }).optional(),
  attachment: z.object({ prompt: Content }).optional(),
  /** A plan that the model wrote, which the client hands to a fresh context as if it had been typed. */
  planContent: z.unknown().optional(),
});
type Row = z.infer<typeof Row> & { at: number };

function rowOf(line: Buffer): Row | undefined {
  try {
    const row = Row.parse(JSON.parse(line.toString()));
    const at = Date.parse(row.timestamp);
    return Number.isNaN(at) ? undefined : { ...row, at };
  } catch {
    return undefined;
  }
}

const WRITES =
  /\b(sed|perl) +-\w*i|\b(tee|patch|git apply)\b|(?<![\d=-])>>? *[\w./"']|\.write(_text|File\w*)?\(/;

function editsOf({ message, at }: Row): SessionEvent[] {
  const linesOf = (text = '') => text.split('\n').map((line) => line.trim());
  return (message?.content ?? []).flatMap(({ name = '', input }): SessionEvent[] => {
    if (name === 'Bash' && input?.command && WRITES.test(input.command))
      return [{ kind: 'edit', at, target: input.command, byShell: true, lines: linesOf(input.command) }];
    if (!/^(Edit|MultiEdit|Write)$/.test(name) || !input?.file_path) return [];
    const lines = (input.edits ?? [input]).flatMap(({ old_string, new_string = input.content }) => {
      const old = new Set(linesOf(old_string));
      return linesOf(new_string).filter((line) => !old.has(line));
    });
    return [{ kind: 'edit', at, target: input.file_path, byShell: false, lines }];
  });
}

/** What the client and the editor add to a message. */
const ADDED = /<(system-reminder|ide_\w+)>[^]*?<\/\1>/g;

function typedIn({ message, attachment, at, cwd, planContent }: Row, line: Buffer): SessionEvent[] {
  const parts = (message ?? { content: attachment?.prompt }).content ?? [];
  const whole = parts.map(({ type, text }) => (type === 'image' ? '[Image]' : (text ?? ''))).join('\n');
  if (whole.startsWith('[Request interrupted by user')) return [{ kind: 'interrupted', at }];
  // The audit's rule for what the user wrote, as against hooks, subagents and the client itself.
  const record = readRecord(line.toString());
  if (typeof record !== 'object' || record.kind !== 'message') return [];
  const isCommand = whole.startsWith('<command-message>');
  const own = isCommand ? (/<command-args>([^]*)<\/command-args>/.exec(whole)?.[1] ?? '') : whole;
  const isPlan = planContent !== undefined || own.startsWith('Implement the following plan:');
  const text = isPlan ? '' : own.replace(ADDED, '').trim();
  return [{ kind: 'typed', at, cwd, text, joinsTurn: attachment !== undefined }];
}
