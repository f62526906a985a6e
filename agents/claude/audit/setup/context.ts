import { realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { explain } from '../../../../core/errors.ts';
import {
  BYTES_PER_TOKEN,
  callsFor,
  estimateTokens,
  totalOf,
  type NamedPart,
} from '../../../../core/setup/parts.ts';
import { resolveUserPath } from '../../../../host/system/paths.ts';
import { sectionsOf } from '../../claude-md/compose.ts';
import { executables } from '../../executables.ts';
import { claudeConfigDir } from '../../paths.ts';
import type { LoadedSetup, LoadedText } from '../../setup/loaded.ts';
import { kindOfFile } from '../../setup/parts.ts';
import { serverTextIn } from '../../setup/request.ts';
import { askWithServers } from '../../setup/snapshot.ts';
import { canTurnOff } from '../../setup/without.ts';
import {
  largestFirst,
  sumEstimates,
  type Context,
  type CostedPart,
  type LoadedFile,
  type SearchedFile,
} from '../context.ts';
import type { Scope } from '../hooks.ts';
import type { Plugin } from './plugins.ts';
import { distinctFiles, type Setup } from './setup.ts';
import { listSkills } from './skills.ts';

const LARGE_BYTES = 10_000;
const FILE_NAME = /^[\w~./-]+\.(?:md|txt|jsonl?|csv|log|ya?ml)$/;
/** The client's own records, which no instruction sends the model to. */
const CLIENT_FOLDERS = '{backups,cache,debug,file-history,paste-cache,plans,plugins,projects,worktrees}/**';

/** What the client loads in the project, and the means to ask it again with a change. */
export async function askClient(projectDir: string | null) {
  const client = await executables.locate({ rehearsal: true });
  const { usual, servers, recordings } = await askWithServers({ client, projectDir });
  return { usual, servers, asking: { client, projectDir, recordings } };
}
export type Asked = Awaited<ReturnType<typeof askClient>>;

/** The rest of an audit needs no client. */
export function noteUnasked(error: unknown, problems: string[]): undefined {
  problems.push(
    `The context is not counted, since only Claude Code can say what it loads. ${explain(error).message}`,
  );
}

const SCOPES: Record<string, Scope> = { User: 'user', Local: 'local', Managed: 'managed' };

export function measureContext(
  setup: Setup,
  plugins: Plugin[],
  asked: Asked | undefined,
  calls: Record<string, number>,
): Context {
  if (!asked)
    return {
      client_version: null,
      estimated_tokens: 0,
      request_tokens: null,
      files: [],
      skills: [],
      parts: [],
      searched_only: [],
    };
  const { usual } = asked;
  const files = largestFirst(usual.files.map(describeFile));
  const skills = listSkills(setup, plugins, usual.listed);
  return {
    client_version: asked.asking.client.version,
    estimated_tokens: sumEstimates([...files, ...skills.filter(({ enabled }) => enabled)]),
    request_tokens: usual.request.tokens,
    files,
    skills,
    parts: costedParts(asked, calls),
    searched_only: findSearchedOnly(setup, usual),
  };
}

function describeFile(file: LoadedText): LoadedFile {
  const kind = kindOfFile(file);
  return {
    kind: file.importedBy ? 'import' : kind === 'instructions' ? 'CLAUDE.md' : kind,
    scope: SCOPES[file.type] ?? 'project',
    path: file.path,
    imported_by: file.importedBy ?? null,
    estimated_tokens: estimateTokens(file.text),
    sections: topSections(file.text),
  };
}

function costedParts({ usual, servers }: Asked, calls: Record<string, number>): CostedPart[] {
  const all: (NamedPart & { text: string | null })[] = [
    ...usual.listed
      .filter(({ scope }) => scope !== 'managed')
      .map(({ kind, name, plugin, entry }) => ({ kind, name, plugin: plugin?.id, text: entry })),
    ...usual.plugins.map(({ name, id }) => ({ kind: 'plugin' as const, name, plugin: id, text: '' })),
    ...servers.map(({ name, plugin, recording }) => ({
      kind: 'mcp' as const,
      name,
      plugin,
      text: recording ? serverTextIn(usual.request, name, recording.instructions) : null,
    })),
  ];
  const costForUse = ({ estimated_tokens, uses }: CostedPart) => (estimated_tokens ?? 0) / (1 + uses);
  return all
    .filter(canTurnOff)
    .map(({ text, ...part }) => ({
      ...part,
      estimated_tokens:
        text === null ? null : totalOf({ ...part, text }, all, (each) => estimateTokens(each.text ?? '')),
      uses: totalOf({ ...part, text }, all, (each) => callsFor(each, calls) ?? 0),
    }))
    .sort((a, b) => costForUse(b) - costForUse(a));
}

/** Large files that a hand audit would take for context, though they cost nothing until the model opens them. */
function findSearchedOnly({ projectDir }: Setup, { files: loaded, memoryDir }: LoadedSetup): SearchedFile[] {
  const notesIn = (cwd: string | undefined, why: string) =>
    (cwd
      ? globSync('**/*.{md,txt}', {
          cwd,
          absolute: true,
          deep: 4,
          ignore: [CLIENT_FOLDERS, '**/node_modules/**'],
        })
      : []
    ).map((path) => ({ path, why }));
  const named = loaded.flatMap(({ path, text }) =>
    text
      .split(/[\s`'"()[\],;:*]+/)
      .map((word) => word.replace(/\.$/, ''))
      .filter((word) => FILE_NAME.test(word))
      .flatMap((word) => [dirname(path), projectDir ?? []].flat().map((from) => resolveUserPath(from, word)))
      .map((file) => ({ path: file, why: 'named in a loaded file, but not imported' })),
  );
  const candidates = [
    ...notesIn(projectDir === null ? undefined : memoryDir, 'a memory topic, read on demand'),
    ...named,
    ...notesIn(claudeConfigDir(), 'read on demand'),
    ...notesIn(projectDir === null ? undefined : join(projectDir, '.claude'), 'read on demand'),
  ];
  const loadedPaths = new Set(
    distinctFiles(loaded, ({ path }) => path).map(({ path }) => realpathSync.native(path)),
  );
  return largestFirst(
    distinctFiles(candidates, ({ path }) => path).flatMap(({ path, why }) => {
      const stats = statSync(path);
      if (!stats.isFile() || stats.size < LARGE_BYTES || loadedPaths.has(realpathSync.native(path)))
        return [];
      return { path, bytes: stats.size, estimated_tokens: Math.ceil(stats.size / BYTES_PER_TOKEN), why };
    }),
  );
}

/** Parsing Markdown takes minutes at a megabyte, so a longer file has no sections. */
const MAX_PARSED_CHARACTERS = 100_000;

/** The sections of the highest level that has more than one: a lone title spans the whole file. */
function topSections(text: string): LoadedFile['sections'] {
  const sections = text.length > MAX_PARSED_CHARACTERS ? [] : sectionsOf(text);
  const levels = ['# ', '## ', '### '].map((marks) =>
    sections.filter(({ heading }) => heading.startsWith(marks)),
  );
  const top = levels.find((level) => level.length > 1) ?? levels.findLast((level) => level.length > 0) ?? [];
  return largestFirst(
    top.map(({ heading, start, end }) => ({
      heading,
      estimated_tokens: estimateTokens(text.slice(start, end)),
    })),
  );
}
