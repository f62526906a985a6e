// What a plain `claude` loads in a folder. The client is asked, so its rules for loading are written down nowhere here.
import { copyFileSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import * as z from 'zod';
import { ExplainedError } from '../../../core/errors.ts';
import type { Settings } from '../../../core/experiment/parts/part.ts';
import type { Recording } from '../../../core/setup/parts.ts';
import { listFolder, readCached } from '../../../host/system/files.ts';
import { makeScratchFolder, openScratch } from '../../../host/system/sandbox/folders.ts';
import type { Client } from '../../shared/executables.ts';
import { claudeConfigDir, claudeStateFile } from '../paths.ts';
import { launchForFree, type FreeLaunch } from '../rehearsal/free-launch.ts';
import { scriptedEnvironment } from '../session/environment.ts';
import { STREAM_FLAGS } from '../session/flags.ts';
import { readFrontMatter } from './front-matter.ts';
import { entriesIn, filesIn, readRequest, type FirstRequest } from './request.ts';
import { serveStandIns } from './stand-in.ts';
import { mergeSettings } from './without.ts';

export interface Plugin {
  /** NAME@MARKETPLACE */
  id: string;
  name: string;
  root: string;
}

/** A skill, command or agent that the model is told of. */
export interface Listed {
  kind: 'skill' | 'agent';
  name: string;
  scope: 'user' | 'project' | 'managed' | 'plugin';
  plugin: Plugin | undefined;
  path: string | undefined;
  /** Its lines in the request. */
  entry: string;
}

export interface LoadedText {
  path: string;
  /** The client's word for where it comes from: User, Project, Local, Managed or AutoMem. */
  type: string;
  /** As the model is shown it, under a line that names it. */
  text: string;
  importedBy: string | undefined;
}

export interface LoadedSetup {
  request: FirstRequest;
  model: string;
  effort: string | undefined;
  tools: string[];
  files: LoadedText[];
  listed: Listed[];
  /** All that the user can type after a slash. */
  commands: string[];
  /** The name of each skill, agent and tool that the model is offered, the client's own too. */
  offered: string[];
  plugins: Plugin[];
  memoryDir: string | undefined;
  /** The user's settings files, merged. Managed settings hold in every trial by themselves, and are left out. */
  settings: Settings;
  managed: Settings;
}

export interface Asking {
  client: Client;
  /** Null to leave out all that belongs to a project. */
  projectDir: string | null;
  model?: string | undefined;
  /** Stand-ins serve these. No real server is started. */
  recordings?: Record<string, Recording>;
  /** A change to try: more settings, or other texts for some skills, by name. */
  settings?: Settings;
  skills?: Record<string, string>;
  /** Heeds the feature flags that the client last fetched for the user's account. A trial has none. */
  withFlags?: boolean;
  signal?: AbortSignal | undefined;
}

/** Variables of the shell that change what is sent. */
const SHAPING =
  /^(ANTHROPIC_(DEFAULT_\w+_)?MODEL|ENABLE_TOOL_SEARCH|SLASH_COMMAND_TOOL_CHAR_BUDGET|CLAUDE_CODE_DISABLE_(AUTO_MEMORY|CLAUDE_MDS))$/;

/** No model is called, no hook or server is run, and nothing of the user's is written to. */
export async function askWhatLoads(asking: Asking): Promise<LoadedSetup> {
  const { client, projectDir, model, recordings = {}, signal } = asking;
  // The copies of the user's settings may hold keys, so they lie where no trial can read.
  const scratch = makeScratchFolder({ scratchDir: openScratch(projectDir ?? claudeConfigDir()) });
  const standIns = await serveStandIns(recordings);
  try {
    const mirror = join(scratch, '.claude');
    mirrorConfiguration(mirror, asking.skills ?? {});
    mkdirSync(join(scratch, 'empty'));
    const invoke = (apiUrl: string) => {
      const scripted = scriptedEnvironment(apiUrl, scratch);
      const settings = mergeSettings([asking.settings ?? {}, sealed(scripted)]);
      const servers = JSON.stringify({ mcpServers: standIns.definitions });
      return {
        command: [
          [client.path, ...(model ? ['--model', model] : []), '--settings', JSON.stringify(settings)],
          ['--mcp-config', servers, '--strict-mcp-config', '--no-session-persistence', ...STREAM_FLAGS],
        ].flat(),
        cwd: projectDir ?? join(scratch, 'empty'),
        env: {
          ...Object.fromEntries(Object.entries(process.env).filter(([name]) => SHAPING.test(name))),
          ...scripted,
          ...(asking.withFlags && { CLAUDE_CODE_GB_DISK_CACHE_WHEN_TELEMETRY_OFF: '1' }),
          // Imports may begin with ~. The client's own files go to the mirror.
          HOME: homedir(),
          XDG_CACHE_HOME: scratch,
          // The client then takes no route or key from any settings file.
          CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: '1',
        } as Record<string, string>,
      };
    };
    const launch = await launchForFree(invoke, { approve: requireScripted, signal });
    return readLaunch(withRealPath(launch, mirror, claudeConfigDir()), projectDir);
  } finally {
    await standIns.close();
    await rm(scratch, { recursive: true, force: true });
  }
}

/** The launch as it would have been with the folder that a made-up one stood in for. */
export function withRealPath(launch: FreeLaunch, madeUp: string, real: string): FreeLaunch {
  const inJson = (path: string) => JSON.stringify(path).slice(1, -1);
  return JSON.parse(JSON.stringify(launch).replaceAll(inJson(madeUp), () => inJson(real))) as FreeLaunch;
}

/** Outranks whatever the user's and the project's settings would have the client run or reach. */
function sealed({ ANTHROPIC_BASE_URL, HTTPS_PROXY, NO_PROXY }: Record<string, string>): Settings {
  return {
    disableAllHooks: true,
    apiKeyHelper: '',
    otelHeadersHelper: '',
    env: {
      ANTHROPIC_BASE_URL,
      HTTPS_PROXY,
      https_proxy: HTTPS_PROXY,
      NO_PROXY,
      no_proxy: NO_PROXY,
      CLAUDE_CODE_ENABLE_TELEMETRY: '',
      // A plugin that is enabled and not installed would be fetched.
      GIT_ALLOW_PROTOCOL: 'file',
      // Managed hooks heed no other switch.
      CLAUDE_CODE_SHELL_PREFIX: '/usr/bin/true',
    },
  };
}

const Route = z.object({
  initialize: z.object({ account: z.object({ apiProvider: z.literal('firstParty').nullish() }) }),
  get_settings: z.object({ effective: z.object({ env: z.object({ ANTHROPIC_BASE_URL: z.string() }) }) }),
});

function requireScripted(answers: unknown, apiUrl: string): void {
  if (Route.safeParse(answers).data?.get_settings.effective.env.ANTHROPIC_BASE_URL === apiUrl) return;
  throw new ExplainedError({
    problem:
      'Claude Code cannot be asked for free what it loads, because it would not use a scripted API here.',
    remedy: 'Look for a provider or a base URL in managed settings.',
  });
}

const LINKED = ['rules', 'commands', 'agents', 'output-styles'];
const State = z
  .object({ projects: z.unknown(), skillUsage: z.unknown(), cachedGrowthBookFeatures: z.unknown() })
  .partial();

export const hasFeatureFlags = () =>
  Object.keys(readCached(claudeStateFile(), State)?.cachedGrowthBookFeatures ?? {}).length > 0;

/** The user's Claude Code folder without its login: links to what the client reads, and copies of what it rewrites. */
function mirrorConfiguration(mirror: string, otherSkills: Record<string, string>): void {
  const real = claudeConfigDir();
  const place = (put: (from: string, to: string) => void) => (name: string) => {
    if (!existsSync(join(real, name))) return;
    mkdirSync(dirname(join(mirror, name)), { recursive: true });
    put(join(real, name), join(mirror, name));
  };
  // A link that leads nowhere, or to itself, is no folder.
  const namesIn = (name: string) => (existsSync(join(real, name)) ? listFolder(join(real, name)) : []);
  mkdirSync(mirror);
  const memories = namesIn('projects').map((project) => join('projects', project, 'memory'));
  const skills = namesIn('skills').filter((name) => !Object.hasOwn(otherSkills, name));
  // A user's skill comes before a project's of the same name.
  for (const [name, text] of Object.entries(otherSkills)) {
    mkdirSync(join(mirror, 'skills', name), { recursive: true });
    writeFileSync(join(mirror, 'skills', name, 'SKILL.md'), text);
  }
  [
    ...LINKED,
    ...skills.map((name) => join('skills', name)),
    ...listFolder(real).filter((name) => /\.md$/i.test(name)),
    ...memories,
  ].forEach(place(symlinkSync));
  ['settings.json', 'plugins/installed_plugins.json', 'plugins/known_marketplaces.json'].forEach(
    place(copyFileSync),
  );
  writeFileSync(join(mirror, '.claude.json'), JSON.stringify(readCached(claudeStateFile(), State) ?? {}));
}

const Source = z.object({ source: z.string(), path: z.string().optional() });
const Command = z.object({ name: z.string(), aliases: z.array(z.string()).default([]) });
const Said = z.object({
  answers: z.object({
    initialize: z.object({ agents: z.array(z.object({ name: z.string() })), commands: z.array(Command) }),
    get_settings: z.object({
      sources: z.array(z.object({ source: z.string(), settings: z.record(z.string(), z.unknown()) })),
    }),
    get_context_usage: z.object({
      memoryFiles: z.array(z.object({ path: z.string(), type: z.string() })),
      agents: z.array(Source.extend({ agentType: z.string() })),
      skills: z.object({ skillFrontmatter: z.array(Source.extend({ name: z.string() })) }).optional(),
    }),
  }),
  opening: z.object({
    tools: z.array(z.string()),
    plugins: z.array(z.object({ name: z.string(), path: z.string(), source: z.string() })),
    memory_paths: z.object({ auto: z.string().optional() }).optional(),
  }),
});

const SCOPES: Record<string, Listed['scope']> = {
  userSettings: 'user',
  projectSettings: 'project',
  localSettings: 'project',
  policySettings: 'managed',
  plugin: 'plugin',
};

/** What a launch says that it loaded, whether it was an everyday one or a trial's. */
export function readLaunch(launch: FreeLaunch, projectDir: string | null): LoadedSetup {
  const said = Said.safeParse(launch).data;
  if (!said) {
    throw new ExplainedError({
      problem: 'Claude Code did not say what it loads.',
      remedy: 'Upgrade Claude Code and effort-calibrator.',
    });
  }
  const { initialize, get_settings, get_context_usage: usage } = said.answers;
  const request = readRequest(launch.firstRequest);
  const plugins = said.opening.plugins
    .filter(({ path }) => path !== 'builtin')
    .map(({ name, path, source }) => ({ id: source, name, root: path }));

  const listedOf = (
    kind: Listed['kind'],
    all: (z.infer<typeof Source> & { name: string })[],
    others: string[] = [],
  ) => {
    const entries = entriesIn(request, kind, [...new Set([...all.map(({ name }) => name), ...others])]);
    return all.flatMap(({ name, source, path }): Listed[] => {
      const [scope, entry] = [SCOPES[source], entries.get(name)];
      const plugin =
        scope === 'plugin' ? plugins.find((each) => name.startsWith(`${each.name}:`)) : undefined;
      if (!scope || entry === undefined || (scope === 'plugin' && !plugin)) return [];
      const folder =
        plugin?.root ?? (scope === 'user' ? claudeConfigDir() : join(projectDir ?? '', '.claude'));
      const bare = plugin ? name.slice(plugin.name.length + 1) : name;
      return [{ kind, name, scope, plugin, entry, path: path ?? usualPlace(kind, bare, folder) }];
    });
  };
  const agents = usage.agents.map((agent) => ({ ...agent, name: agent.agentType }));
  const skills = (usage.skills?.skillFrontmatter ?? []).map((skill) => ({
    ...skill,
    name: listedName(skill, initialize.commands, request),
  }));
  const isFile = (path: string) => existsSync(path) || usage.memoryFiles.some((file) => file.path === path);
  const texts = [...filesIn(request, isFile)];
  const settingsOf = (...scopes: (Listed['scope'] | undefined)[]) =>
    mergeSettings(
      get_settings.sources
        .filter(({ source }) => scopes.includes(SCOPES[source]))
        .map(({ settings }) => settings),
    );
  return {
    request,
    model: launch.firstRequest.model,
    effort: launch.firstRequest.output_config?.effort,
    tools: said.opening.tools.filter((tool) => !tool.startsWith('mcp__')),
    files: texts.map(([path, text], index) => ({
      path,
      type: usage.memoryFiles.find((file) => file.path === path)?.type ?? 'Project',
      text,
      importedBy: texts.slice(0, index).findLast(([, earlier]) => mentions(earlier, path))?.[0],
    })),
    listed: [
      ...listedOf('skill', skills),
      ...listedOf(
        'agent',
        agents,
        initialize.agents.map(({ name }) => name),
      ),
    ],
    commands: initialize.commands.flatMap(
      ({ name, aliases }) => aliases.find((alias) => entriesIn(request, 'skill', [alias]).size > 0) ?? name,
    ),
    offered: [
      ...skills.map(({ name }) => `the skill ${name}`),
      ...initialize.agents.map(({ name }) => `the agent ${name}`),
      ...new Set(
        [...said.opening.tools, ...(launch.firstRequest.tools ?? []).map(({ name }) => name)].map(
          (name) => `the tool ${name}`,
        ),
      ),
    ],
    plugins,
    memoryDir: said.opening.memory_paths?.auto,
    settings: settingsOf('user', 'project'),
    managed: settingsOf('managed'),
  };
}

/** The account of the context has the name in a skill's file. The model and the settings know it by its folder's. */
function listedName(
  { name, path, source }: z.infer<typeof Source> & { name: string },
  commands: z.infer<typeof Command>[],
  request: FirstRequest,
): string {
  const prefix = source === 'plugin' ? name.slice(0, name.indexOf(':') + 1) : '';
  const byFolder = path && basename(path) === 'SKILL.md' ? [prefix + basename(dirname(path))] : [];
  const aliases = commands.find((command) => command.name === name)?.aliases ?? [];
  return [...byFolder, name, ...aliases].find((each) => entriesIn(request, 'skill', [each]).size > 0) ?? name;
}

function mentions(text: string, path: string): boolean {
  const imports = [...text.matchAll(/(?:^|\s)@((?:\\ |\S)+)/g)].map(([, name = '']) =>
    name.replaceAll('\\ ', ' '),
  );
  const isMeant = (name: string) =>
    path.endsWith(`/${name.replace(/#.*|[.,;:!?)]+$/, '').replace(/^(~?\/|\.\.?\/)+/, '')}`);
  return !/^CLAUDE(\.local)?\.md$/.test(basename(path)) && imports.some(isMeant);
}

/** Client 2.1.288 names a skill or an agent without saying where it is. */
function usualPlace(kind: Listed['kind'], name: string, folder: string): string | undefined {
  const file = `${name.replaceAll(':', '/')}.md`;
  const places = kind === 'skill' ? [`skills/${name}/SKILL.md`, `commands/${file}`] : [`agents/${file}`];
  const others = () => globSync(`${kind}s/**/*.md`, { cwd: folder, absolute: true, deep: 3 });
  const isNamed = (path: string) =>
    readFrontMatter(readFileSync(path, 'utf8')).fields.get('name')?.value === name;
  return (
    places.map((place) => join(folder, place)).find((path) => existsSync(path)) ?? others().find(isNamed)
  );
}
