import * as z from 'zod';
import { RequestText } from '../setup/request.ts';

const Request = z.looseObject({
  model: z.string(),
  system: RequestText.default(''),
  messages: z.array(z.object({ content: RequestText })),
  tools: z.array(z.looseObject({ name: z.string(), description: z.string().default('') })).default([]),
});

/** What the client picks when it is given `--model` with the name `asked`, and no `--effort`. */
export const ClientDefault = z.object({
  asked: z.string(),
  model: z.string(),
  effort: z.string().nullable(),
});
export type ClientDefault = z.infer<typeof ClientDefault>;

/** What one client build sends at the start of a trial, less whatever differs from one run to the next. */
export const ClientSnapshot = z.object({
  format: z.literal(1),
  client_version: z.string(),
  model: z.string(),
  defaults: z.array(ClientDefault),
  system_prompt: z.string(),
  /** The opening messages, where the client puts its notes on the sandbox and the machine. */
  context: z.string(),
  tools: z.record(z.string(), z.string()),
  /** The request's other fields, each as JSON. */
  parameters: z.record(z.string(), z.string()),
});
export type ClientSnapshot = z.infer<typeof ClientSnapshot>;

const VOLATILE: [RegExp, string][] = [
  [/cc_version=[\w.]+/g, 'cc_version=<version>'],
  [/\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{16,}\b/g, '<id>'],
  [/\b\d{4}-\d\d-\d\d(T[\d:.]+Z?)?/g, '<date>'],
  [/(OS Version|Shell): .*/g, '$1: <machine>'],
  [/\b(localhost|127\.0\.0\.1):\d+/g, '<address>'],
  // The sandbox's lists of paths depend on which files happen to exist.
  [/\["\/[^"]*"(,"[^"]*")*\]/g, '[<paths>]'],
  [/(working directory: )\/.*/g, '$1<path>'],
  // Two parts or more, so that a slash command such as /fast is kept.
  [/(?<![\w/:.~<*])(\/[\w.@+-]*[\w@+-]){2,}/g, '<path>'],
];

export function withoutVolatileText(text: string): string {
  return VOLATILE.reduce((result, [pattern, stand]) => result.replace(pattern, stand), text);
}

/** `body` is the first request of a rehearsal. */
export function snapshotOf(clientVersion: string, body: unknown, defaults: ClientDefault[]): ClientSnapshot {
  const { model, system, messages, tools, metadata: _identifiers, ...parameters } = Request.parse(body);
  return {
    format: 1,
    client_version: clientVersion,
    model,
    defaults,
    system_prompt: withoutVolatileText(system),
    context: withoutVolatileText(messages.map(({ content }) => content).join('\n')),
    tools: Object.fromEntries(
      tools.map(({ name, description, ...rest }) => [
        name,
        withoutVolatileText(`${description}\n${JSON.stringify(rest, null, 1)}`),
      ]),
    ),
    parameters: Object.fromEntries(
      Object.entries(parameters).map(([name, value]) => [name, withoutVolatileText(JSON.stringify(value))]),
    ),
  };
}
