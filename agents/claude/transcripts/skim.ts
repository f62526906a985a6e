import { BOOKKEEPING, CALLS, readRecord, type Reading } from './record.ts';

const HEAD_BYTES = 512;
const CLOSING_BRACE = 0x7d;

/** Keys with plain values, up to the first nested one. */
const SCALARS = String.raw`(?:"\w+":(?:"[^"\\]*"|\w+),)*?`;
const BULK = new RegExp(
  String.raw`^\{${SCALARS}(?:${[
    // A queue operation is read for its time, which tells a fork from the session that it copies.
    `"type":"(?:${BOOKKEEPING.filter((type) => type !== 'queue-operation').join('|')})"`,
    String.raw`"attachment":\{"type":"(?!hook_|queued_command)[a-z_]+"`,
    String.raw`"message":\{"role":"user","content":\[\{${SCALARS}"type":"tool_result",${SCALARS}"content":(?:\[|"(?!PreToolUse:).{11})`,
  ].join('|')})`,
);
const REPLY_OPENING = new RegExp(String.raw`^\{${SCALARS}"message":\{${SCALARS}"content":\[`);
const TOOL_USE = Buffer.from('"type":"tool_use"');
const REPLY_CLOSING = Buffer.from('],"stop_reason":');

/**
 * `readRecord` for a whole line, without decoding what no count depends on. Most bytes of a transcript are
 * tool results, copies of requests and the text of replies, which are known by the way that the client lays
 * them out. A line laid out in any other way is parsed in full, so only speed depends on the layout.
 */
export function skimRecord(line: Buffer): Reading | undefined {
  const head = line.toString('latin1', 0, HEAD_BYTES);
  if (line.at(-1) === CLOSING_BRACE && BULK.test(head)) return undefined;

  const opening = REPLY_OPENING.exec(head)?.[0].length;
  const closing = opening ? line.lastIndexOf(REPLY_CLOSING) : -1;
  const mayCall = opening && line.includes(TOOL_USE, opening) && CALLS.test(line.toString('latin1', opening));
  const reply =
    closing > 0 && !mayCall
      ? readRecord(line.toString('utf8', 0, opening) + line.toString('utf8', closing))
      : 'unknown';
  return typeof reply === 'object' && reply.kind === 'reply' ? reply : readLine(line);
}

export function readLine(line: Buffer): Reading | undefined {
  const text = line.toString().trim();
  return text === '' ? undefined : readRecord(text);
}
