// The hooks that a session would have, and which of their scripts are missing.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import { parse } from 'shell-quote';
import which from 'which';
import * as z from 'zod';
import { isMapping } from '../../core/input/tidy.ts';
import { shellQuote } from '../../core/text.ts';
import {
  distinctFiles,
  placesOf,
  readMapping,
  type Plugin,
  type Scope,
  type SettingsFiles,
} from './configuration.ts';
import { HOOK_EVENT } from './summary.ts';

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
function listHooks(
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

/** Every hook that a session in the project would have. None of them is run. */
export function findHooks(setup: SettingsFiles, plugins: Plugin[]): Hook[] {
  const { layers, problems } = setup;
  const managed = layers.filter(({ scope }) => scope === 'managed');
  const managedOnly = managed.flatMap(({ settings }) => settings.allowManagedHooksOnly ?? []).at(-1);
  if (managedOnly)
    problems.push(
      'Managed settings set allowManagedHooksOnly, so other hooks are not counted. Ask your administrator if you need them.',
    );
  const own = (managedOnly ? managed : layers).flatMap(({ scope, file, settings }) =>
    listHooks(settings.hooks, { scope, file, plugin: null }, problems),
  );
  return [
    ...own.map((hook) => withMissing(hook, setup)),
    ...plugins
      .filter(
        ({ id, enabled }) =>
          enabled && (!managedOnly || managed.some(({ settings }) => settings.enabledPlugins?.[id])),
      )
      .flatMap((plugin) => hooksOf(plugin, problems).map((hook) => withMissing(hook, setup, plugin.root))),
  ];
}

function hooksOf(plugin: Plugin, problems: string[]): Hook[] {
  const files = distinctFiles(placesOf(plugin, 'hooks', 'hooks/hooks.json'), (file) => file);
  const inline = [plugin.manifest['hooks']].flat().filter(isMapping);
  return [
    ...files.map((file) => ({ file, value: readMapping(file, problems)?.['hooks'] })),
    ...inline.map((value) => ({ file: plugin.manifestFile, value: value['hooks'] ?? value })),
  ].flatMap(({ file, value }) => listHooks(value, { scope: 'plugin', file, plugin: plugin.id }, problems));
}

function withMissing(hook: Hook, { projectDir, merged }: SettingsFiles, pluginRoot?: string): Hook {
  if (hook.type !== 'command') return hook;
  const cwd = projectDir ?? undefined;
  const variables = {
    ...process.env,
    ...merged.env,
    HOME: homedir(),
    PWD: cwd,
    CLAUDE_PROJECT_DIR: cwd,
    CLAUDE_PLUGIN_ROOT: pluginRoot,
  };
  const path = merged.env?.['PATH'] ?? process.env['PATH'];
  const missing = runnablesOf(hook.action, cwd, variables).flatMap((runnable) => {
    if ('path' in runnable) return existsSync(runnable.path) ? [] : runnable.path;
    return which.sync(runnable.program, { nothrow: true, path }) ? [] : runnable.program;
  });
  return { ...hook, missing: [...new Set(missing)] };
}

/** A file that a command runs: a full path, or a bare name that the shell looks for on PATH. */
export type Runnable = { path: string } | { program: string };

const UNKNOWN = '\0';
const SEPARATORS = new Set([';', '&', '&&', '||', '|', '|&', '(', ')']);
const PREFIX = /^(?:\w+=|(?:[{!]|if|then|else|elif|do|while|until|time|exec|env|nohup|\/usr\/bin\/env)$)/;
const INTERPRETER =
  /^(?:\.|source|(?:ba|z|da|fi)?sh|node|tsx|ts-node|bun|deno|npx|uv|python[\d.]*|ruby|perl|php|osascript)$/;
const INLINE_CODE = /^(?:-\w*[cemp]|--eval|--print|--directory|--project)$/;
const SCRIPT_NAME = /\.(?:sh|bash|zsh|fish|py|[cm]?[jt]s|rb|pl|php|scpt)$/;
const BUILT_IN = new Set(
  `. : [ [[ alias case cd command echo eval exit export false for function kill local printf read return set
  source test trap true type ulimit umask unset wait`.split(/\s+/),
);

/**
 * What a shell command would run, as far as its text says. Whatever depends on an unknown folder or variable,
 * or on another command's output, is left out: a file is never called missing on a guess.
 */
export function runnablesOf(
  command: string,
  cwd: string | undefined,
  variables: Record<string, string | undefined>,
): Runnable[] {
  if (/`|\$\(|<</.test(command)) return [];
  const found: Runnable[] = [];
  let folder = cwd ?? `/${UNKNOWN}`;
  const locate = (word: string) => {
    const path = word.replace(/^~(?=\/|$)/, () => variables['HOME'] ?? UNKNOWN);
    return path.includes(UNKNOWN) ? `/${UNKNOWN}` : resolve(folder, path);
  };

  for (const [index, words] of simpleCommands(command, variables).entries()) {
    const [program, ...rest] = words.slice(words.findIndex((word) => !PREFIX.test(word)));
    if (program === undefined || PREFIX.test(program)) continue;
    if (program === 'cd') folder = locate(rest[0] ?? '~');
    else if (program.includes('/')) found.push({ path: locate(program) });
    // Later commands may be guarded by a test, or be functions, or follow a change to PATH.
    else if (index === 0 && program === words[0] && !BUILT_IN.has(program)) found.push({ program });

    if (!INTERPRETER.test(basename(program))) continue;
    const script = rest.find((word) => INLINE_CODE.test(word) || isScript(word));
    if (script && isScript(script)) found.push({ path: locate(script) });
  }
  return found.filter((runnable) => !Object.values(runnable).join('').includes(UNKNOWN));
}

function isScript(word: string): boolean {
  return !word.startsWith('-') && (SCRIPT_NAME.test(word) || /^(?:~|\.{0,2})\/./.test(word));
}

function simpleCommands(command: string, variables: Record<string, string | undefined>): string[][] {
  const commands: string[][] = [[]];
  let redirected = false;
  try {
    const oneLine = command.replaceAll('\\\n', ' ').replaceAll('\n', ' ; ');
    for (const token of parse(oneLine, (name) => (name === '' ? '$' : (variables[name] ?? UNKNOWN)))) {
      if (typeof token === 'object' && 'comment' in token) break;
      if (typeof token === 'object' && SEPARATORS.has(token.op)) commands.push([]);
      else if (typeof token === 'object' && token.op !== 'glob') redirected = true;
      else if (redirected) redirected = false;
      else commands.at(-1)?.push(typeof token === 'string' ? token : UNKNOWN);
    }
  } catch {
    return [];
  }
  return commands;
}
