import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { estimateTokens } from '../../../../core/setup/parts.ts';
import { claudeConfigDir } from '../../paths.ts';
import { readFrontMatter } from '../../setup/front-matter.ts';
import type { Listed } from '../../setup/loaded.ts';
import { largestFirst, type Listing } from '../context.ts';
import type { Scope } from '../hooks.ts';
import { placesOf, type Plugin } from './plugins.ts';
import { distinctFiles, readText, type Setup } from './setup.ts';

const KINDS = ['skill', 'command', 'agent'] as const;

export const NOT_LISTED = 'Claude Code does not list it';

type Found = Pick<Listing, 'kind' | 'name' | 'scope' | 'path'> & { plugin?: Plugin };

/** The skills, commands and agents that the client lists, and those on disk that it does not. Largest first. */
export function listSkills(setup: Setup, plugins: Plugin[], listed: Listed[]): Listing[] {
  const enabled = listed.map(({ kind, name, scope, path = '', entry }): Listing => ({
    kind: kind === 'skill' && path && basename(path).toLowerCase() !== 'skill.md' ? 'command' : kind,
    name,
    scope,
    path,
    enabled: true,
    disabled_because: null,
    description_characters: readListing(path, setup).description.length,
    estimated_tokens: estimateTokens(entry),
  }));
  const paths = new Set(enabled.flatMap(({ path }) => (existsSync(path) ? realpathSync.native(path) : [])));
  // A plugin may be loaded from another copy than the installed one.
  const isListed = ({ path, name, plugin }: Found) =>
    paths.has(realpathSync.native(path)) || (plugin?.enabled && enabled.some((each) => each.name === name));
  const disabled = distinctFiles(findAll(setup, plugins), ({ path }) => path)
    .filter((found) => !isListed(found))
    .map(({ plugin, ...found }): Listing => {
      const { description, textOf } = readListing(found.path, setup);
      const override = setup.merged.skillOverrides?.[found.name];
      const reasons = [
        plugin?.enabled === false && 'its plugin is disabled',
        enabled.some(({ name }) => name === found.name) && 'another of that name comes first',
        override && `skillOverrides has it ${override}`,
        /^true$/i.test(textOf('disable-model-invocation')) && 'only the user can invoke it',
        textOf('paths') && 'listed once a matching file is read',
      ];
      return {
        ...found,
        enabled: false,
        disabled_because: reasons.find(Boolean) || NOT_LISTED,
        description_characters: description.length,
        estimated_tokens: estimateTokens(`- ${found.name}: ${description}\n`),
      };
    });
  return largestFirst([...enabled, ...disabled]);
}

function readListing(path: string, { problems }: Setup) {
  const markdown = readText(path, problems) ?? '';
  const { fields, bodyStart } = readFrontMatter(markdown);
  const textOf = (key: string) => [fields.get(key)?.value ?? []].flat().map(String).join(' ').trim();
  const firstLine = /\S.*/.exec(markdown.slice(bodyStart))?.[0] ?? '';
  return {
    textOf,
    description: [textOf('description') || firstLine, textOf('when_to_use')].filter(Boolean).join(' - '),
  };
}

function findAll({ projectDir }: Setup, plugins: Plugin[]): Found[] {
  const folders: [Scope, string][] = [['user', claudeConfigDir()]];
  if (projectDir !== null) folders.push(['project', join(projectDir, '.claude')]);
  return KINDS.flatMap((kind): Found[] => [
    ...folders.flatMap(([scope, folder]) => findIn(join(folder, `${kind}s`), kind, scope)),
    ...plugins.flatMap((plugin) =>
      placesOf(plugin, `${kind}s`)
        .flatMap((place) => findIn(place, kind, 'plugin'))
        .map((found) => ({ ...found, name: `${plugin.id.split('@')[0]}:${found.name}`, plugin })),
    ),
  ]);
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
