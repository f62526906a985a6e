// The user's settings that a trial is given, each as a part of its own.
import * as z from 'zod';
import type { Settings } from '../../../core/experiment/parts/part.ts';
import { hashValue } from '../../../core/hash.ts';
import { isMapping } from '../../../core/input/tidy.ts';
import { shellQuote } from '../../../core/text.ts';

/** Those that shape what the model is sent, or forbid it something. Any other could reach the sandbox or the route. */
const CARRIED = [
  'alwaysThinkingEnabled',
  'attribution',
  'autoCompactEnabled',
  'disableBundledSkills',
  'includeCoAuthoredBy',
  'includeGitInstructions',
  'language',
  'skillListingBudgetFraction',
  'skillListingMaxDescChars',
];
const NOT_CARRIED = ['env', 'agent', 'advisorModel', 'fastMode'];

const Rules = z.array(z.string()).default([]).catch([]);
const Lists = z.object({
  skillOverrides: z.record(z.string(), z.string()).default({}).catch({}),
  permissions: z.object({ deny: Rules, ask: Rules }).prefault({}),
});

/** One for each key, and for each entry of a list, so that a later change can be told from the rest. */
export function carriedSettings(settings: Settings): { name: string; settings: Settings }[] {
  const { skillOverrides, permissions } = Lists.parse(settings);
  return [
    ...CARRIED.filter((key) => settings[key] !== undefined).map((key) => ({
      name: key,
      settings: { [key]: settings[key] },
    })),
    ...Object.entries(skillOverrides).map(([skill, state]) => ({
      name: `skillOverrides.${skill}`,
      settings: { skillOverrides: { [skill]: state } },
    })),
    // Nobody answers in a trial. What the user would be asked about is sandboxed there, unless it is a live server's.
    ...Object.entries({
      ...permissions,
      ask: permissions.ask.filter((rule) => rule.startsWith('mcp__')),
    }).flatMap(([list, rules]) =>
      [...new Set(rules)].map((rule) => ({
        name: `permissions.${list} ${rule}`,
        settings: { permissions: { [list]: [rule] } },
      })),
    ),
  ];
}

/** The keys that are set, that can change how a session works, and that no trial gets. */
export function settingsNotCarried(settings: Settings): string[] {
  const isSet = (value: unknown) => (isMapping(value) ? Object.keys(value).length > 0 : Boolean(value));
  return NOT_CARRIED.filter((key) => isSet(settings[key]));
}

const Groups = z.array(
  z.looseObject({
    matcher: z.string().nullish(),
    hooks: z.array(
      z.looseObject({
        type: z.string().default('command'),
        command: z.string().default(''),
        args: z.array(z.string()).optional(),
      }),
    ),
  }),
);

type Hook = z.infer<typeof Groups>[number]['hooks'][number];

/** Each hook by itself, as a `hooks` value. Only a command has a name: the other kinds call a model or a server. */
export function singleHooks(
  hooks: unknown,
  projectDir: string,
): { name: string | undefined; event: string; matcher: string; hooks: Settings }[] {
  return Object.entries(isMapping(hooks) ? hooks : {}).flatMap(([event, groups]) =>
    (Groups.safeParse(groups).data ?? []).flatMap((group) =>
      group.hooks.map((hook) => ({
        // A name is shown and sent to the server, and a command may hold a key.
        name: hook.type === 'command' ? `${event} ${hashValue(hook).slice(0, 6)}` : undefined,
        event,
        matcher: group.matcher ?? '',
        hooks: { [event]: [{ ...group, hooks: [withOwnScripts(hook, projectDir)] }] },
      })),
    ),
  );
}

const BY_VARIABLE = /\$\{?CLAUDE_PROJECT_DIR\}?(?="?\/\.claude\/)/g;
const BY_RELATIVE_PATH = /(?<=^|\s)(?:\.\/)?(?=\.claude\/)/g;

/** In a trial the project is the workspace, where a script of `.claude/` may be missing, or be the model's own. */
function withOwnScripts(hook: Hook, projectDir: string): Hook {
  const pointAt = (text: string, folder: string, quoted = folder) =>
    text.replace(BY_RELATIVE_PATH, () => `${quoted}/`).replace(BY_VARIABLE, () => folder);
  if (hook.args)
    return {
      ...hook,
      command: pointAt(hook.command, projectDir),
      args: hook.args.map((word) => pointAt(word, projectDir)),
    };
  const command = pointAt(hook.command, '${OWN_PROJECT}', '"$OWN_PROJECT"');
  return command === hook.command
    ? hook
    : { ...hook, command: `OWN_PROJECT=${shellQuote(projectDir)}; ${command}` };
}
