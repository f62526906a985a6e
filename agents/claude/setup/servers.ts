// The MCP servers that a user has enabled. The client can only list them by starting them, approved or not.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import type { Settings } from '../../../core/experiment/parts/part.ts';
import { isMapping } from '../../../core/input/tidy.ts';
import { readCached } from '../../../host/system/files.ts';
import { claudeConfigDir, claudeStateFile } from '../paths.ts';
import type { Plugin } from './loaded.ts';

const Texts = z.record(z.string(), z.coerce.string()).default({});
const alwaysLoad = z.boolean().optional().catch(undefined);
const Program = z.looseObject({
  command: z.string(),
  args: z.array(z.coerce.string()).default([]),
  env: Texts,
  alwaysLoad,
});
const Remote = z.looseObject({ type: z.string(), url: z.url(), headers: Texts, alwaysLoad });
const Definition = z.union([Program, Remote]);
export type Definition = z.infer<typeof Definition>;

export const isProgram = (definition: Definition): definition is z.infer<typeof Program> =>
  'command' in definition;

export interface McpServer {
  name: string;
  /** NAME@MARKETPLACE */
  plugin: string | undefined;
  /** With its variables filled in, so it may hold keys. Undefined if it is not laid out as a server is. */
  definition: Definition | undefined;
  /** What a variable stood for, and what the server is handed. None of it may reach the evidence. */
  secrets: string[];
}

const Servers = z.record(z.string(), z.unknown()).default({}).catch({});
const Names = z.array(z.string()).default([]).catch([]);
const Approvals = z.object({
  enabledMcpjsonServers: Names,
  disabledMcpjsonServers: Names,
  enableAllProjectMcpServers: z.boolean().default(false).catch(false),
});
const Holder = z.object({ mcpServers: Servers });
const State = Holder.extend({
  projects: z
    .record(
      z.string(),
      Holder.extend({
        ...Approvals.shape,
        disabledMcpServers: Names,
        hasTrustDialogAccepted: z.boolean().default(false).catch(false),
      }),
    )
    .default({})
    .catch({}),
});
const ByName = z.array(z.object({ serverName: z.string().optional() }));
const Denials = z.object({
  env: Texts.catch({}),
  deniedMcpServers: ByName.default([]).catch([]),
  allowedMcpServers: ByName.optional().catch(undefined),
});

export function listServers(projectDir: string | null, plugins: Plugin[], settings: Settings): McpServer[] {
  const state = readCached(claudeStateFile(), State) ?? State.parse({});
  const folders = projectDir === null ? [] : ancestorsOf(projectDir);
  // The client files its notes on a project under the top of the repository.
  const top = projectDir && repositoryOf(projectDir);
  const places = top ? [mainCheckoutOf(top), top] : [];
  const local = [...places, projectDir ?? ''].map((folder) => state.projects[folder]).find(Boolean);
  // A repository's own servers run only if the user has agreed to them. Its own settings cannot agree in their name.
  const isTrusted = [...places, ...folders].some((folder) => state.projects[folder]?.hasTrustDialogAccepted);
  const approvals = [...(isTrusted ? [Approvals.parse(settings)] : []), ...(local ? [local] : [])];
  const isApproved = ([name]: [string, unknown]) =>
    approvals.some((each) => each.enableAllProjectMcpServers || each.enabledMcpjsonServers.includes(name)) &&
    !approvals.some((each) => each.disabledMcpjsonServers.includes(name));
  const shared = folders.flatMap((folder) =>
    Object.entries(readCached(join(folder, '.mcp.json'), Holder)?.mcpServers ?? {}).filter(isApproved),
  );
  const { env, deniedMcpServers, allowedMcpServers } = Denials.parse(settings);
  const variables = { ...process.env, ...env, CLAUDE_PROJECT_DIR: projectDir ?? undefined };
  const own = Object.entries({ ...state.mcpServers, ...Object.fromEntries(shared), ...local?.mcpServers });
  const off = [...(local?.disabledMcpServers ?? []), ...deniedMcpServers.map(({ serverName }) => serverName)];
  // An entry may also go by a command or an address. Then the trial's client has the last word.
  const isAllowed = (name: string) =>
    allowedMcpServers?.some(({ serverName = name }) => serverName === name) ?? true;
  return [
    ...own.map(([name, written]) => ({ name, plugin: undefined, ...filledIn(written, variables) })),
    ...plugins.flatMap((plugin) =>
      pluginDefinitions(plugin.root, 'mcpServers', '.mcp.json')
        .flatMap(Object.entries)
        .map(([name, written]) => ({
          name: `plugin:${plugin.name}:${name}`,
          plugin: plugin.id,
          ...filledIn(written, { ...variables, ...pluginVariables(plugin) }),
        })),
    ),
  ].filter(
    ({ name }, index, all) =>
      !off.includes(name) && isAllowed(name) && all.findLastIndex((other) => other.name === name) === index,
  );
}

/** A linked work tree names its repository in a file called `.git`. */
function mainCheckoutOf(top: string): string {
  const link = statSync(join(top, '.git')).isFile() ? readFileSync(join(top, '.git'), 'utf8') : '';
  return /^gitdir: (.+)\/\.git\/worktrees\//.exec(link)?.[1] ?? top;
}

const Mapping = z.record(z.string(), z.unknown());

export const PLUGIN_MANIFEST = '.claude-plugin/plugin.json';

/** What a plugin's manifest has under a key: definitions, or the paths of files that hold them. */
export const inManifest = (root: string, key: string): unknown[] =>
  [readCached(join(root, PLUGIN_MANIFEST), Mapping)?.[key] ?? []].flat();

/** A plugin's hooks or servers: in their usual file, and in or through its manifest. */
export function pluginDefinitions(root: string, key: string, usual: string): Record<string, unknown>[] {
  const places = [usual, ...inManifest(root, key)].map((place) =>
    typeof place === 'string' ? join(root, place) : place,
  );
  return [...new Set(places)]
    .map((place) => (typeof place === 'string' ? readCached(place, Mapping) : place))
    .filter(isMapping)
    .map((value) => (isMapping(value[key]) ? value[key] : value));
}

/** Where a plugin keeps what must outlast its updates. */
export const pluginDataDir = ({ id }: Plugin) =>
  join(claudeConfigDir(), 'plugins', 'data', id.replace(/[^\w-]/g, '-'));

const Value = z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]);
const Declared = z
  .record(z.string(), z.looseObject({ sensitive: z.boolean().optional(), default: Value.optional() }))
  .catch({});
const Chosen = z.object({
  pluginConfigs: z.record(
    z.string(),
    z
      .object({ options: z.record(z.string(), Value) })
      .optional()
      .catch(undefined),
  ),
});

/**
 * The options that a plugin declares, and their values. As in the client, a project's settings have no say. A sensitive
 * option has no value here, since the client keeps it with the login.
 */
export function pluginOptions({ id, root }: Plugin) {
  const declared = Declared.parse(inManifest(root, 'userConfig')[0]);
  const chosen = readCached(join(claudeConfigDir(), 'settings.json'), Chosen)?.pluginConfigs[id]?.options;
  const values = Object.entries(declared).flatMap(([name, option]) => {
    const value = chosen?.[name] ?? option.default;
    return option.sensitive || value === undefined ? [] : [[name, value] as const];
  });
  return { declared, values: Object.fromEntries(values) };
}

function pluginVariables(plugin: Plugin): Record<string, string> {
  const options = Object.entries(pluginOptions(plugin).values);
  return {
    CLAUDE_PLUGIN_ROOT: plugin.root,
    CLAUDE_PLUGIN_DATA: pluginDataDir(plugin),
    ...Object.fromEntries(options.map(([name, value]) => [`user_config.${name}`, String(value)])),
  };
}

function filledIn(written: unknown, variables: Record<string, string | undefined>) {
  const filled: string[] = [];
  const fill = (text: string) =>
    text.replace(/\$\{([\w.]+)(?::-([^}]*))?\}/g, (whole, name: string, otherwise?: string) => {
      const value = variables[name] ?? otherwise ?? whole;
      if (!name.startsWith('CLAUDE_')) filled.push(value);
      return value;
    });
  const expanded: unknown = JSON.parse(JSON.stringify(written), (_key, value: unknown) =>
    typeof value === 'string' ? fill(value) : value,
  );
  const definition = Definition.safeParse(expanded).data;
  return { definition, secrets: [...filled, ...(definition ? handedTo(definition) : [])] };
}

/** Each value whole, and the words in it that could be keys, such as what follows "Bearer" or "?token=". */
function handedTo(definition: Definition): string[] {
  const { env, headers, args, url } = z
    .object({
      env: Texts,
      headers: Texts,
      args: z.array(z.string()).default([]),
      url: z.string().default(''),
    })
    .parse(definition);
  const values = [...Object.values(env), ...Object.values(headers)];
  const words = [...values, ...args, url].flatMap((text) => text.split(/[\s=&?:@/]+/));
  return [...values, ...words.filter((word) => word.length >= 16 || /\d.*[a-z]|[a-z].*\d/i.test(word))];
}

/** The top of the repository that holds a folder, if one does. */
export const repositoryOf = (folder: string) =>
  ancestorsOf(folder).findLast((each) => existsSync(join(each, '.git')));

/** From the outermost folder inwards. */
export function ancestorsOf(folder: string): string[] {
  return dirname(folder) === folder ? [] : [...ancestorsOf(dirname(folder)), folder];
}
