import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { ArmPart, Settings } from './part.ts';

export const HOOK_EVENTS = [
  'SessionStart',
  'SessionEnd',
  'UserPromptSubmit',
  'PreToolUse',
  'PostToolUse',
  'PostToolUseFailure',
  'Notification',
  'PreCompact',
  'PostCompact',
  'Stop',
  'StopFailure',
  'SubagentStart',
  'SubagentStop',
] as const;

/** Commands only: the other kinds of hook call a model or a server that the run could not account for. */
const Hook = z.strictObject({
  type: z.literal('command', 'An arm may bring only hooks of type "command"'),
  command: z.string().trim().min(1),
  timeout: z.number().positive().optional(),
  statusMessage: z.string().optional(),
});

const HookGroups = z.array(z.strictObject({ matcher: z.string().optional(), hooks: z.array(Hook).min(1) }));

/**
 * An allow-list, with each value checked: a setting unknown here might reach the sandbox or the route, and
 * some clients drop all settings, the sandbox included, when one value is invalid.
 */
const ALLOWED = {
  hooks: z.strictObject(Object.fromEntries(HOOK_EVENTS.map((event) => [event, HookGroups.optional()]))),
  outputStyle: z.string().trim().min(1),
  language: z.string().trim().min(1),
  alwaysThinkingEnabled: z.boolean(),
  autoCompactEnabled: z.boolean(),
  includeCoAuthoredBy: z.boolean(),
};

const PROTECTED: [key: RegExp, what: string][] = [
  [/sandbox/i, 'the sandbox'],
  [/permission|tools|directories|mcp/i, 'permissions'],
  [/^env/i, 'the environment'],
  [/key|auth|login|credential|token/i, 'credentials'],
  [/effort/i, 'the effort; give the arm its own "effort"'],
  [/model/i, 'the model; give the arm its own "model"'],
];

function refusal(key: string): string {
  const touched = PROTECTED.find(([pattern]) => pattern.test(key))?.[1];
  return touched
    ? `An arm's settings may not have "${key}", which touches ${touched}`
    : `An arm's settings may not have "${key}"; they may have ${Object.keys(ALLOWED).join(', ')}`;
}

/** The Claude Code settings in which an arm may differ. */
export const ArmSettings = z
  .looseObject(ALLOWED)
  .partial()
  .superRefine((settings, context) => {
    for (const key of Object.keys(settings).filter((key) => !Object.hasOwn(ALLOWED, key)))
      context.addIssue({ code: 'custom', path: [key], message: refusal(key) });
  });
export type ArmSettings = z.infer<typeof ArmSettings>;

/** The commands that these settings have the client run, outside its sandbox. */
export function hookCommands(settings: Record<string, unknown> | null): string[] {
  const events = Object.values(ALLOWED.hooks.safeParse(settings?.['hooks']).data ?? {});
  return events.flatMap((groups = []) => groups.flatMap(({ hooks }) => hooks.map(({ command }) => command)));
}

export const settings: ArmPart<Settings | null> = {
  written: ArmSettings.nullable().transform((keys) => (keys && Object.keys(keys).length > 0 ? keys : null)),
  stored: z.record(z.string(), z.unknown()).nullable(),
  substance: (keys) => keys ?? {},
  describe: (keys) => (keys ? `, settings ${Object.keys(keys).join(', ')}` : ''),
};

/** `present` with what `to` lacks of `from` taken out, and what it adds put in. */
export function swapItems(present: unknown[], from: unknown[], to: unknown[]): unknown[] {
  return [...less(present, less(from, to)), ...less(less(to, from), present)];
}

const less = (items: unknown[], others: unknown[]) =>
  items.filter((item) => !others.some((other) => isDeepStrictEqual(item, other)));
