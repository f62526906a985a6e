// Reads a session's first request, to learn what the client made of each part of a set-up.
import * as z from 'zod';
import { estimateTokens, toolPrefixOf } from '../../../core/setup/parts.ts';

export const RequestText = z
  .union([z.string(), z.array(z.looseObject({ text: z.string().optional() }))])
  .transform((content) =>
    typeof content === 'string' ? content : content.map(({ text }) => text ?? '').join('\n'),
  );

const Request = z.object({
  system: RequestText.default(''),
  messages: z.array(z.object({ content: RequestText })),
  tools: z.array(z.unknown()).default([]),
});

export interface FirstRequest {
  /** The opening messages, where the client puts all that the user has set up. */
  text: string;
  /** Each as JSON. */
  tools: string[];
  /** Of the whole: the system prompt, the tools and the messages. */
  tokens: number;
}

export function readRequest(body: unknown): FirstRequest {
  const { system, messages, tools } = Request.parse(body);
  const text = messages.map(({ content }) => content).join('\n');
  return {
    text,
    tools: tools.map((tool) => JSON.stringify(tool)),
    tokens: estimateTokens(system + JSON.stringify(tools) + text),
  };
}

/** Each piece runs from its start to the next one's. The last runs to `closing`, or to the end. */
function piecesAt(text: string, starts: [key: string, at: number][], closing: RegExp): Map<string, string> {
  const found = starts.filter(([, at]) => at >= 0).sort((a, b) => a[1] - b[1]);
  return new Map(
    found.map(([key, at], index) => [key, text.slice(at, found[index + 1]?.[1]).split(closing, 1)[0] ?? '']),
  );
}

/**
 * What the model is shown of each file of instructions, under the line that names it. In the order of loading.
 * The client's own account leaves some out, such as AGENTS.md, so they are found by those lines.
 */
export function filesIn({ text }: FirstRequest, exists: (path: string) => boolean): Map<string, string> {
  const starts = [...text.matchAll(/^Contents of (\/.+) \([^()]*\):$/gm)]
    .map(({ 1: path = '', index }): [string, number] => [path, index])
    .filter(([path]) => exists(path));
  const pieces = piecesAt(text, starts, /\n<\/system-reminder>(?=\s*(?:<system-reminder>|$))/);
  return new Map([...pieces].map(([path, piece]) => [path, piece.trim()]));
}

/** A description may hold blank lines and tags, as the examples in an agent's often do. */
const LISTS = {
  skill: {
    opening: /^The following skills are available.*/m,
    closing: /\n\n(?=<system-reminder>|# |Today)|\n<\/system-reminder>|\n$/,
  },
  agent: { opening: /^Available agent types.*/m, closing: /(?<=\(Tools: [^\n]{0,4000}\))\n|\n$/ },
};

/** Each skill's or agent's entry in its list, which the client shortens when the list is long. */
export function entriesIn(
  { text }: FirstRequest,
  kind: keyof typeof LISTS,
  names: string[],
): Map<string, string> {
  const list = `${text.slice(Math.max(0, text.search(LISTS[kind].opening)))}\n`;
  const startOf = (name: string) =>
    Math.min(
      ...[': ', ' (', '\n'].map((after) => list.indexOf(`\n- ${name}${after}`)).filter((at) => at >= 0),
    );
  const starts = names
    .map((name): [string, number] => [name, startOf(name)])
    .filter(([, at]) => at < Infinity);
  return piecesAt(list, starts, LISTS[kind].closing);
}

/** What a server adds to every turn: its instructions, and the names of its tools until one is looked up. */
export function serverTextIn({ text, tools }: FirstRequest, server: string, instructions = ''): string {
  const prefix = toolPrefixOf(server);
  const names = text.split('\n').filter((line) => line.startsWith(prefix));
  const heading = `\n## ${server}\n`;
  const shown = text.includes(heading) ? text.slice(text.indexOf(heading) + heading.length) : '';
  let same = 0;
  while (same < instructions.length && shown[same] === instructions[same]) same++;
  return [
    ...(shown ? [heading + instructions.slice(0, same)] : []),
    ...names,
    ...tools.filter((tool) => tool.includes(`"name":"${prefix}`)),
  ].join('\n');
}
