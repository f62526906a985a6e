import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { claudeConfigDir } from '../../../host/system/paths.ts';
import { describeListing, largestFirst, type Listing } from '../context.ts';
import type { Scope } from '../hooks.ts';
import { placesOf, type Plugin } from './plugins.ts';
import { distinctFiles, readText, type Setup } from './setup.ts';

const KINDS = ['skill', 'command', 'agent'] as const;

type Found = Pick<Listing, 'kind' | 'name' | 'scope' | 'path'> & { plugin?: Plugin };

/** Skills, commands and agents, largest description first. */
export function listSkills({ projectDir, merged, problems }: Setup, plugins: Plugin[]): Listing[] {
  const folders: [Scope, string][] = [['user', claudeConfigDir()]];
  if (projectDir !== null) folders.push(['project', join(projectDir, '.claude')]);
  const all = KINDS.flatMap((kind): Found[] => [
    ...folders.flatMap(([scope, folder]) => findIn(join(folder, `${kind}s`), kind, scope)),
    ...plugins.flatMap((plugin) =>
      placesOf(plugin, `${kind}s`)
        .flatMap((place) => findIn(place, kind, 'plugin'))
        .map((found) => ({ ...found, name: `${plugin.id.split('@')[0]}:${found.name}`, plugin })),
    ),
  ]);

  const names = new Set<string>();
  const listings = distinctFiles(all, ({ path }) => path).flatMap(({ plugin, ...found }) => {
    const markdown = readText(found.path, problems);
    if (markdown === undefined) return [];
    const key = `${found.kind === 'agent'} ${found.name}`;
    const hidden = names.has(key) ? 'another of that name comes first' : undefined;
    if (plugin?.enabled !== false) names.add(key);
    return describeListing(found, markdown, {
      override: found.kind === 'agent' ? undefined : merged.skillOverrides?.[found.name],
      disabledBecause: plugin?.enabled === false ? 'its plugin is disabled' : hidden,
    });
  });
  return largestFirst(listings);
}

function findIn(place: string, kind: Listing['kind'], scope: Scope): Found[] {
  if (!existsSync(place)) return [];
  if (statSync(place).isFile()) return [{ kind, scope, path: place, name: basename(place, '.md') }];
  const options = { cwd: place, deep: kind === 'skill' ? 2 : 6, caseSensitiveMatch: false };
  return globSync(kind === 'skill' ? ['SKILL.md', '*/SKILL.md'] : '**/*.md', options)
    .sort()
    .map((file) => {
      const path = join(place, file);
      const name = kind === 'skill' ? basename(dirname(path)) : file.slice(0, -3).replaceAll('/', ':');
      return { kind, scope, path, name };
    });
}
