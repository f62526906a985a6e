import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { claudeConfigDir } from '../../paths.ts';
import { readMapping, type Setup } from './setup.ts';

export interface Plugin {
  /** NAME@MARKETPLACE */
  id: string;
  root: string;
  enabled: boolean;
  manifestFile: string;
  manifest: Record<string, unknown>;
}

const Install = z.object({ installPath: z.string(), projectPath: z.string().optional() });
/** The first version of this file has one install for each plugin; the second has a list. */
const Installed = z.object({ plugins: z.record(z.string(), z.union([z.array(Install), Install]).catch([])) });

export function listPlugins({ projectDir, merged, problems }: Setup): Plugin[] {
  const registry = readMapping(join(claudeConfigDir(), 'plugins', 'installed_plugins.json'), problems);
  const installed = Installed.safeParse(registry).data?.plugins ?? {};
  const switches = merged.enabledPlugins ?? {};
  const isHere = (path?: string) =>
    path !== undefined && existsSync(path) && realpathSync(path) === projectDir;

  return [...new Set([...Object.keys(installed), ...Object.keys(switches)])].flatMap((id) => {
    const installs = [installed[id] ?? []].flat();
    const enabled = Boolean(switches[id]);
    const install =
      installs.find(({ projectPath }) => isHere(projectPath)) ??
      installs.find(({ projectPath }) => projectPath === undefined || enabled);
    if (!install || !existsSync(install.installPath)) {
      if (enabled && !id.endsWith('@builtin'))
        problems.push(
          `The plugin ${id} is enabled, but its files were not found. It is not counted. Install it again, or take it out of enabledPlugins.`,
        );
      return [];
    }
    const manifestFile = join(install.installPath, '.claude-plugin', 'plugin.json');
    return {
      id,
      root: install.installPath,
      enabled,
      manifestFile,
      manifest: readMapping(manifestFile, problems) ?? {},
    };
  });
}

/** A plugin's usual place for something, and any further places that its manifest names under `key`. */
export function placesOf({ root, manifest }: Plugin, key: string, usual = key): string[] {
  const named = [manifest[key]].flat().filter((path) => typeof path === 'string');
  return [usual, ...named].map((path) => join(root, path));
}
