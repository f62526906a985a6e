import { realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { claudeConfigDir, resolveUserPath } from '../../../host/system/paths.ts';
import { BYTES_PER_TOKEN, largestFirst, sumEstimates, type Context, type SearchedFile } from '../context.ts';
import { loadInstructions, memoryFolder, type Instructions } from './instructions.ts';
import type { Plugin } from './plugins.ts';
import { distinctFiles, type Setup } from './setup.ts';
import { listSkills } from './skills.ts';

const LARGE_BYTES = 10_000;
const FILE_NAME = /^[\w~./-]+\.(?:md|txt|jsonl?|csv|log|ya?ml)$/;
/** The client's own records, which no instruction sends the model to. */
const CLIENT_FOLDERS = '{backups,cache,debug,file-history,paste-cache,plans,plugins,projects,worktrees}/**';

export function measureContext(setup: Setup, plugins: Plugin[]): Context {
  const loaded = loadInstructions(setup);
  const skills = listSkills(setup, plugins);
  return {
    estimated_tokens: sumEstimates([...loaded, ...skills.filter(({ enabled }) => enabled)]),
    files: loaded.map(({ text: _text, ...file }) => file),
    skills,
    searched_only: findSearchedOnly(setup, loaded),
  };
}

/** Large files that a hand audit would take for context, though they cost nothing until the model opens them. */
function findSearchedOnly(setup: Setup, loaded: Instructions[]): SearchedFile[] {
  const { projectDir } = setup;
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
    ...notesIn(memoryFolder(setup), 'a memory topic, read on demand'),
    ...named,
    ...notesIn(claudeConfigDir(), 'read on demand'),
    ...notesIn(projectDir === null ? undefined : join(projectDir, '.claude'), 'read on demand'),
  ];
  const loadedPaths = new Set(loaded.map(({ path }) => realpathSync.native(path)));
  return largestFirst(
    distinctFiles(candidates, ({ path }) => path).flatMap(({ path, why }) => {
      const stats = statSync(path);
      if (!stats.isFile() || stats.size < LARGE_BYTES || loadedPaths.has(realpathSync.native(path)))
        return [];
      return { path, bytes: stats.size, estimated_tokens: Math.ceil(stats.size / BYTES_PER_TOKEN), why };
    }),
  );
}
