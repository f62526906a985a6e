import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import which from 'which';
import { isMapping } from '../../../../core/input/tidy.ts';
import { runnablesOf } from '../hook-scripts.ts';
import { listHooks, type Hook } from '../hooks.ts';
import { placesOf, type Plugin } from './plugins.ts';
import { distinctFiles, readMapping, type Setup } from './setup.ts';

/** Every hook that a session in the project would have. None of them is run. */
export function takeCensus(setup: Setup, plugins: Plugin[]): Hook[] {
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

function withMissing(hook: Hook, { projectDir, merged }: Setup, pluginRoot?: string): Hook {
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
