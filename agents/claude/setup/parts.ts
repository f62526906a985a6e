// Turns what the client says that it loads into parts, each with the files that carry it into a trial.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join, normalize, relative } from 'node:path';
import { convertPathToPattern, globSync } from 'tinyglobby';
import { valueAt } from '../../../core/experiment/parts/part.ts';
import { hashValue, sha256 } from '../../../core/hash.ts';
import {
  estimateTokens,
  hooksInside,
  OWN_PLUGIN,
  skillFolderName,
  type StoredPart,
} from '../../../core/setup/parts.ts';
import { plural } from '../../../core/text.ts';
import { listFolder } from '../../../host/system/files.ts';
import { isWithin } from '../../../host/system/paths.ts';
import {
  copyOf,
  describeSkipped,
  fromHome,
  some,
  textFile,
  type Files,
  type Skipped,
} from '../../shared/carried-files.ts';
import { claudeConfigDir } from '../paths.ts';
import { readFrontMatter, withFields } from './front-matter.ts';
import type { Listed, LoadedSetup, LoadedText, Plugin } from './loaded.ts';
import { findOnDemand, globInSubfolders } from './on-demand.ts';
import type { AskedServer } from './recording.ts';
import { serverTextIn } from './request.ts';
import { inManifest, PLUGIN_MANIFEST, pluginDataDir, pluginDefinitions, pluginOptions } from './servers.ts';
import { carriedSettings, settingsNotCarried, singleHooks } from './settings.ts';
import { mergeSettings } from './without.ts';

type Draft = Omit<StoredPart, 'hash' | 'tokens'> & { tokens?: number; hashed?: unknown };

/** `notCarried` is in sentences. Without `withHooks` no hook is read, since its command may hold a key. */
export function gatherParts(
  usual: LoadedSetup,
  servers: AskedServer[],
  projectDir: string,
  withHooks: boolean,
) {
  const skipped: Skipped = { tooLarge: new Set(), likelyKeys: [] };

  const copy = (folder: string, to: string, ignore: string[] = []) =>
    // A plugin may be the project itself, and so hold every task's answer.
    isWithin(realpathSync(folder), realpathSync(projectDir)) ? {} : copyOf(folder, to, ignore, skipped);
  const hooks = usual.settings['disableAllHooks'] === true ? [] : hooksOf(usual, projectDir);
  const commands = hooks.filter(({ lacking }) => !lacking);
  const drafts: Draft[] = [
    ...usual.files
      .filter(({ importedBy, type }) => !importedBy && type !== 'Managed')
      .map((file) => fileOf(file, usual, copy, projectDir)),
    ...findOnDemand(usual, projectDir).map(({ path, text, ...on_demand }): Draft => ({
      kind: kindOfFile({ path, type: 'Project' }),
      name: nameOfFile({ path, type: 'Project' }, projectDir),
      path,
      on_demand,
      text: `Contents of ${isWithin(projectDir, path) ? relative(projectDir, path) : fromHome(path)}:\n\n${text}`,
      hashed: [relative(projectDir, on_demand.folder), on_demand.paths, text],
    })),
    ...usual.plugins.map((plugin): Draft => {
      const { declared, values } = pluginOptions(plugin);
      const hasOptions = Object.keys(declared).length > 0;
      const manifest = textFile(JSON.stringify({ name: plugin.name, userConfig: declared }));
      const listed = ['SKILL.md', 'commands/**', 'agents/**'];
      const skills = usual.listed.flatMap(({ path = '' }) =>
        basename(path) === 'SKILL.md' && isWithin(plugin.root, path) && dirname(path) !== plugin.root
          ? `${convertPathToPattern(relative(plugin.root, dirname(path)))}/**`
          : [],
      );
      const definitions = ['mcpServers', 'hooks']
        .flatMap((key) => inManifest(plugin.root, key))
        .flatMap((place) => (typeof place === 'string' ? convertPathToPattern(normalize(place)) : []));
      return {
        kind: 'plugin',
        name: plugin.name,
        plugin: plugin.id,
        untested: untestedIn(plugin, usual, withHooks),
        files: {
          ...copy(plugin.root, folderOf(plugin), [
            ...listed,
            ...skills,
            ...definitions,
            'skills/**/SKILL.md',
          ]),
          ...(hasOptions && { [join(folderOf(plugin), PLUGIN_MANIFEST)]: manifest }),
        },
        // The client's name for a plugin that it is given as a folder.
        ...(hasOptions && {
          settings: { pluginConfigs: { [`${plugin.name}@inline`]: { options: values } } },
        }),
      };
    }),
    ...usual.listed.map((listed) => listedOf(listed, usual, copy, projectDir)),
    ...servers.map(({ name, plugin, recording, lacking }): Draft => ({
      kind: 'mcp',
      name,
      plugin,
      tokens: estimateTokens(serverTextIn(usual.request, name, recording?.instructions)),
      recording,
      lacking,
    })),
    ...styleOf(usual, projectDir),
    ...carriedSettings(usual.settings).map((setting): Draft => ({ kind: 'setting', ...setting })),
    ...(withHooks ? commands : []),
  ];
  // To do without a plugin of which no trial had anything would prove nothing.
  const bringsSomething = ({ name, plugin }: Draft) =>
    drafts.some((part) =>
      part.kind === 'style'
        ? part.name.startsWith(`${name}:`)
        : part.kind !== 'plugin' && part.plugin === plugin && !part.lacking,
    );
  const parts = drafts.map(({ tokens = 0, hashed, ...part }): StoredPart => {
    const { kind, name, files, settings, recording } = part;
    return {
      ...part,
      ...(kind === 'plugin' &&
        !bringsSomething(part) && { lacking: 'has no skill, agent, style or server that a trial could use' }),
      tokens,
      hash: hashValue([kind, name, hashed, files, settings, recording]).slice(0, 32),
    };
  });

  const later = skillsListedLater(usual, projectDir);
  const settings = settingsNotCarried(usual.settings);
  const adjusted = usual.listed.filter(
    ({ kind, path }) => path && IGNORED_FIELDS[kind].some((key) => fieldsOf(path).has(key)),
  );
  const withData = usual.plugins.filter((plugin) => listFolder(pluginDataDir(plugin)).length > 0);
  const sensitive = usual.plugins.flatMap((plugin) =>
    Object.entries(pluginOptions(plugin).declared).flatMap(([name, option]) =>
      option.sensitive ? `${name} of ${plugin.name}` : [],
    ),
  );
  const notCarried = [
    !withHooks &&
      commands.length > 0 &&
      'Your hooks do not run. With "hooks: true" in an arm they do, outside the sandbox.',
    withHooks &&
      hooks.length > commands.length &&
      `${plural(hooks.length - commands.length, 'hook is', 'hooks are')} left out for not being a command.`,
    later.length > 0 &&
      `Skills that are offered only once a matching file is read are not offered: ${some(later)}.`,
    ...describeSkipped(skipped),
    withData.length > 0 && `A plugin's data folder starts empty: ${some(withData.map(({ name }) => name))}.`,
    sensitive.length > 0 && `A plugin's sensitive options are not set: ${some(sensitive)}.`,
    adjusted.length > 0 &&
      `These run at the arm's effort, a skill on the arm's model and an agent without hooks, memory, a work tree or servers of its own: ${some(adjusted.map(({ name }) => name))}.`,

    usual.plugins.length > 0 && 'The language servers, monitors and settings of a plugin are not used.',
    settings.length > 0 && `These settings of yours are not used: ${settings.join(', ')}.`,
    parts.some(({ kind }) => kind === 'memory') && 'A trial reads your memory, and cannot add to it.',
  ];
  return {
    parts: [...new Map(parts.map((part) => [part.hash, part])).values()],
    notCarried: notCarried.filter((line) => line !== false),
  };
}

type Copy = (folder: string, to: string, ignore?: string[]) => Files;

const folderOf = (plugin: Pick<Plugin, 'name'> | undefined) => join('plugins', plugin?.name ?? OWN_PLUGIN);
const fieldsOf = (path: string) => readFrontMatter(readFileSync(path, 'utf8')).fields;

export function kindOfFile({
  path,
  type,
}: Pick<LoadedText, 'path' | 'type'>): 'memory' | 'instructions' | 'rule' {
  if (type === 'AutoMem') return 'memory';
  return /^(CLAUDE(\.local)?|AGENTS)\.md$/i.test(basename(path)) && !path.includes('/rules/')
    ? 'instructions'
    : 'rule';
}

/** A file's name as `without` takes it, or as a list shows it. */
function nameOfFile(file: Pick<LoadedText, 'path' | 'type'>, projectDir: string): string {
  const kind = kindOfFile(file);
  if (kind === 'rule')
    return (/.*\/rules\/(.*)/.exec(file.path)?.[1] ?? basename(file.path)).replace(/\.md$/i, '');
  if (kind === 'memory') return 'memory';
  return isWithin(projectDir, file.path) ? relative(projectDir, file.path) : fromHome(file.path);
}

/** A file and those that it imports, in the order of loading. */
function withImports(file: LoadedText, files: LoadedText[]): LoadedText[] {
  return [
    file,
    ...files.filter(({ importedBy }) => importedBy === file.path).flatMap((each) => withImports(each, files)),
  ];
}

function fileOf(file: LoadedText, { files, memoryDir }: LoadedSetup, copy: Copy, projectDir: string): Draft {
  const all = withImports(file, files);
  const kind = kindOfFile(file);
  const isMemory = kind === 'memory' && memoryDir !== undefined;
  // The client would mark its own heading as a forgery if it stood inside a file.
  const shown = (each: LoadedText) =>
    each.text.replace(
      `Contents of ${each.path}`,
      () => `From ${isMemory ? 'memory/MEMORY.md, beside this file' : fromHome(each.path)}`,
    );
  return {
    kind,
    name: nameOfFile(file, projectDir),
    path: file.path,
    imports: all.slice(1).map(({ path }) => path),
    tokens: estimateTokens(all.map(({ text }) => text).join('\n\n')),
    text: all.map(shown).join('\n\n'),
    // The client's wording around a file changes with its version, which is no change of the user's.
    hashed: all.map(({ path }) => sha256(readFileSync(path, 'utf8').replace(/\s+/g, ' ').trim())),
    ...(isMemory && { files: copy(memoryDir, 'memory') }),
  };
}

/** Each would act outside the sandbox, or change the model or the effort under test. */
const IGNORED_FIELDS = {
  skill: ['model', 'effort'],
  agent: ['effort', 'hooks', 'memory', 'isolation', 'mcpServers', 'permissionMode'],
};

function listedOf(
  { kind, name, plugin, path, entry }: Listed,
  { settings }: LoadedSetup,
  copy: Copy,
  projectDir: string,
): Draft {
  const part = { kind, name, plugin: plugin?.id, tokens: estimateTokens(entry) };
  if (!path || !existsSync(path)) return { ...part, lacking: 'has no file that could be found' };
  const steps = (plugin ? name.slice(plugin.name.length + 1) : name)
    .split(':')
    .map((step) => step.replace(/^\.|\//g, '_'));
  const isFolder = kind === 'skill' && basename(path).toLowerCase() === 'skill.md';
  const folder = join(folderOf(plugin), 'skills', skillFolderName(steps.join('-')));
  const file = isFolder
    ? join(folder, 'SKILL.md')
    : join(folderOf(plugin), kind === 'skill' ? 'commands' : 'agents', `${steps.join('/')}.md`);
  const markdown = readFileSync(path, 'utf8');
  const { fields, bodyStart } = readFrontMatter(markdown);
  const firstLine = /[^\s#].*/.exec(markdown.slice(bodyStart))?.[0].slice(0, 100) ?? name;
  const commands = singleHooks(fields.get('hooks')?.value, projectDir).filter((hook) => hook.name);
  const text = withFields(markdown, {
    hooks: commands.length > 0 ? mergeSettings(commands.map(({ hooks }) => hooks)) : undefined,
    // A plugin's skill is listed only if it has one.
    ...(!fields.get('description')?.value && { description: firstLine }),
    ...Object.fromEntries(IGNORED_FIELDS[kind].map((key) => [key, undefined])),
    // In a plugin this key names a skill, which its folder does elsewhere.
    name: isFolder ? skillFolderName(steps.at(-1) ?? '') : kind === 'agent' ? steps.at(-1) : undefined,
    // The setting does not reach into a plugin.
    ...(!plugin &&
      valueAt(settings, ['skillOverrides', name]) === 'name-only' && {
        description: name,
        when_to_use: undefined,
      }),
  });
  return {
    ...part,
    // Its own text comes last.
    files: { ...(isFolder && copy(dirname(path), folder, [basename(path)])), [file]: textFile(text) },
  };
}

function styleOf({ settings, request }: LoadedSetup, projectDir: string): Draft[] {
  const name = settings['outputStyle'];
  if (typeof name !== 'string' || !request.text.includes('Output Style: ')) return [];
  const isMeant = (path: string) => (fieldsOf(path).get('name')?.value ?? basename(path, '.md')) === name;
  const path = [join(projectDir, '.claude'), claudeConfigDir()]
    .flatMap((folder) => globSync('output-styles/**/*.md', { cwd: folder, absolute: true }))
    .find(isMeant);
  // The others come with the client, or with a plugin.
  if (!path) return [{ kind: 'style', name, settings: { outputStyle: name } }];
  const text = withFields(readFileSync(path, 'utf8'), { name });
  return [
    {
      kind: 'style',
      name,
      tokens: estimateTokens(text.slice(readFrontMatter(text).bodyStart)),
      settings: { outputStyle: `${OWN_PLUGIN}:${name}` },
      files: { [join(folderOf(undefined), 'output-styles', 'style.md')]: textFile(text) },
    },
  ];
}

/** Those inside a skill stay in its file, and are taken out of the copy for an arm that runs no hooks. */
function hooksOf({ settings, plugins, listed }: LoadedSetup, projectDir: string): Draft[] {
  const NOT_A_COMMAND: Draft = { kind: 'hook', name: '', lacking: 'is not a command' };
  return [
    ...singleHooks(settings['hooks'], projectDir).map(({ name, hooks }): Draft =>
      name ? { kind: 'hook', name, settings: { hooks } } : NOT_A_COMMAND,
    ),
    ...plugins.flatMap((plugin): Draft[] => {
      const all = pluginDefinitions(plugin.root, 'hooks', 'hooks/hooks.json').flatMap((hooks) =>
        singleHooks(hooks, projectDir),
      );
      const commands = all.filter(({ name }) => name);
      const file = textFile(JSON.stringify({ hooks: mergeSettings(commands.map(({ hooks }) => hooks)) }));
      const files = { [join(folderOf(plugin), 'hooks', 'hooks.json')]: file };
      return [
        ...commands.map(({ name }): Draft => ({
          kind: 'hook',
          name: `${name} (${plugin.name})`,
          plugin: plugin.id,
          files,
        })),
        ...all.filter(({ name }) => !name).map(() => NOT_A_COMMAND),
      ];
    }),
    ...listed.flatMap(({ kind, name, path, plugin }): Draft[] => {
      const all = kind === 'skill' && path ? singleHooks(fieldsOf(path).get('hooks')?.value, projectDir) : [];
      const others = all.filter((hook) => !hook.name).map(() => NOT_A_COMMAND);
      const own: Draft = { kind: 'hook', name: hooksInside(name), plugin: plugin?.id };
      return all.length > others.length ? [own, ...others] : others;
    }),
  ];
}

/** Any other hook may have had no occasion to run. */
const IN_EVERY_TRIAL = ['SessionStart', 'UserPromptSubmit', 'Stop'];

const NEVER_CARRIED = {
  'its language servers': ['lspServers', '.lsp.json'],
  'its monitors': ['monitors', 'monitors/monitors.json'],
  'its settings': ['settings', 'settings.json'],
  'its workflows': ['workflows', 'workflows'],
} as const;

function untestedIn({ name, root }: Plugin, usual: LoadedSetup, withHooks: boolean): string[] {
  const hooks =
    usual.settings['disableAllHooks'] === true ? [] : pluginDefinitions(root, 'hooks', 'hooks/hooks.json');
  const events = hooks
    .flatMap((each) => singleHooks(each, root))
    .filter(({ name: command, event, matcher }) => {
      const runs = IN_EVERY_TRIAL.includes(event) && /^\*?$|startup/.test(matcher);
      return !(withHooks && command && runs);
    })
    .map(({ event }) => `its ${event} hook`);
  const typed = usual.commands.filter(
    (command) => command.startsWith(`${name}:`) && !usual.listed.some((each) => each.name === command),
  );
  return [
    ...new Set(events),
    ...Object.entries(NEVER_CARRIED).flatMap(([what, [key, file]]) =>
      inManifest(root, key).length > 0 || existsSync(join(root, file)) ? what : [],
    ),
    ...typed.map((command) => `its command /${command}`),
  ];
}

/** No flag carries these into a client that ignores the user's settings. */
function skillsListedLater({ listed }: LoadedSetup, projectDir: string): string[] {
  const loaded = new Set(listed.flatMap(({ path }) => (path && existsSync(path) ? realpathSync(path) : [])));
  const conditional = [claudeConfigDir(), join(projectDir, '.claude')]
    .flatMap((cwd) => globSync('skills/*/SKILL.md', { cwd, absolute: true }))
    .filter((path) => fieldsOf(path).has('paths'));
  const nested = globInSubfolders(projectDir, ['.claude/skills/*/SKILL.md']).map(({ path }) => path);
  return [...conditional, ...nested]
    .filter((path) => !loaded.has(realpathSync(path)))
    .map((path) => basename(dirname(path)))
    .sort();
}
