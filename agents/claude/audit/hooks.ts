import * as z from 'zod';
import { isMapping } from '../../../core/input/tidy.ts';
import { shellQuote } from '../../../core/text.ts';
import { HOOK_EVENT } from '../../../features/audit/summary.ts';

export type Scope = 'user' | 'project' | 'local' | 'managed' | 'plugin';

export interface Hook {
  event: string;
  matcher: string;
  type: string;
  /** Its command as a shell would take it, or else its prompt, address or tool. */
  action: string;
  scope: Scope;
  file: string;
  plugin: string | null;
  timeout_seconds: number | null;
  /** Runs in the background, and so cannot block. */
  async: boolean;
  status_message: string | null;
  calls_model: boolean;
  /** Scripts and programs that its command names and that are not there. */
  missing: string[];
}

const Text = z.string().optional();
const Handler = z.object({
  type: z.string().default('command'),
  command: Text,
  args: z.array(z.string()).optional(),
  prompt: Text,
  url: Text,
  tool: Text,
  timeout: z.number().optional(),
  async: z.boolean().optional(),
  asyncRewake: z.boolean().optional(),
  statusMessage: Text,
});
const Group = z.object({ matcher: z.string().nullish(), hooks: z.array(z.unknown()) });

/** The hooks in a `hooks` value. An entry of another shape is named in `problems` and not counted. */
export function listHooks(
  value: unknown,
  place: Pick<Hook, 'scope' | 'file' | 'plugin'>,
  problems: string[],
): Hook[] {
  const misshapen = (where: string): [] => {
    problems.push(
      `${place.file}: ${where} is not laid out as Claude Code expects, and is not counted. Write it as "hooks": {"EVENT": [{"hooks": [{"type": "command", "command": "…"}]}]}.`,
    );
    return [];
  };
  if (value === undefined || value === null) return [];
  if (!isMapping(value)) return misshapen('"hooks"');

  return Object.entries(value).flatMap(([event, groups]) => {
    if (!HOOK_EVENT.test(event) || !Array.isArray(groups)) return misshapen(`hooks.${event}`);
    return groups.flatMap((written: unknown, index) => {
      const group = Group.safeParse(written).data;
      if (!group) return misshapen(`hooks.${event}[${index}]`);
      return group.hooks.flatMap((entry, position) => {
        const handler = Handler.safeParse(entry).data;
        if (!handler || (handler.type === 'command' && !handler.command?.trim()))
          return misshapen(`hooks.${event}[${index}].hooks[${position}]`);
        return { event, matcher: group.matcher || '*', ...describe(handler), ...place, missing: [] };
      });
    });
  });
}

export const isStopGate = (command: string) => /\sstop-gate\s/.test(command);

export function countByEvent(hooks: Hook[]): Record<string, number> {
  const counts = new Map<string, number>();
  for (const { event } of hooks) counts.set(event, (counts.get(event) ?? 0) + 1);
  return Object.fromEntries(counts);
}

function describe(handler: z.infer<typeof Handler>) {
  const { type, command, args, prompt, url, tool } = handler;
  return {
    type,
    action: args
      ? [command ?? '', ...args].map(quoteArgument).join(' ')
      : (command ?? prompt ?? url ?? tool ?? ''),
    timeout_seconds: handler.timeout ?? null,
    async: Boolean(handler.async ?? handler.asyncRewake),
    status_message: handler.statusMessage ?? null,
    calls_model: type === 'prompt' || type === 'agent',
  };
}

/** A hook with `args` runs without a shell, but the client still fills in its own variables. */
function quoteArgument(word: string): string {
  const parts = word.split(/(\$\{CLAUDE_\w+\})/);
  return (
    parts.map((part, index) => (index % 2 === 1 ? `"${part}"` : part && shellQuote(part))).join('') || "''"
  );
}
