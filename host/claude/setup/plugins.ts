import { join } from 'node:path';
import * as z from 'zod';
import { isMapping } from '../../../core/input/tidy.ts';
import { readCached } from '../../system/files.ts';
import { claudeConfigDir } from '../../system/paths.ts';

// What a plugin's own files declare: its hooks, servers and options.

export interface Plugin {
  /** NAME@MARKETPLACE */
  id: string;
  name: string;
  root: string;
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

export function pluginVariables(plugin: Plugin): Record<string, string> {
  const options = Object.entries(pluginOptions(plugin).values);
  return {
    CLAUDE_PLUGIN_ROOT: plugin.root,
    CLAUDE_PLUGIN_DATA: pluginDataDir(plugin),
    ...Object.fromEntries(options.map(([name, value]) => [`user_config.${name}`, String(value)])),
  };
}
