import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import picomatch from 'picomatch';
import { globSync } from 'tinyglobby';
import { MAX_IMPORT_HOPS } from '../../../core/claude/claude-md.ts';
import { projectSlug } from '../../../core/claude/transcripts/ledger.ts';
import { locateImport } from '../../../host/claude/claude-md.ts';
import { claudeConfigDir, resolveUserPath } from '../../../host/system/paths.ts';
import { estimateTokens, largestFirst, loadedPartOfMemory, type LoadedFile } from '../context.ts';
import { readFrontMatter } from '../front-matter.ts';
import type { Scope } from '../hooks.ts';
import { readInstructions } from '../instructions.ts';
import { managedDir, readText, type Setup } from './setup.ts';

export type Instructions = LoadedFile & { text: string };
type Start = Pick<LoadedFile, 'kind' | 'scope' | 'path'>;

/** The files that the client loads at the start of a session, with what it shows of each. */
export function loadInstructions(setup: Setup): Instructions[] {
  const excluded = picomatch(setup.merged.claudeMdExcludes?.filter(Boolean) ?? [], { dot: true });
  const loaded = new Map<string, Instructions>();

  const load = ({ kind, scope, path }: Start, importedBy: string | null, hops: number): void => {
    if (!existsSync(path) || excluded(path)) return;
    const real = realpathSync.native(path);
    const whole = loaded.has(real) ? undefined : readText(path, setup.problems);
    if (!whole?.trim() || (kind === 'rule' && readFrontMatter(whole).fields.get('paths')?.value)) return;
    const { text, sections, imports } = readInstructions(
      kind === 'memory' ? loadedPartOfMemory(whole) : whole,
    );
    loaded.set(real, {
      kind,
      scope,
      path,
      imported_by: importedBy,
      estimated_tokens: estimateTokens(text),
      sections,
      text,
    });
    if (kind === 'memory' || hops === MAX_IMPORT_HOPS) return;
    for (const mention of imports) {
      const imported = locateImport(mention, real);
      if (imported) load({ kind: 'import', scope, path: imported }, path, hops + 1);
    }
  };
  for (const start of startingFiles(setup)) load(start, null, 0);
  return largestFirst([...loaded.values()]);
}

/** One for a repository, shared by its subfolders and worktrees. */
export function memoryFolder({ projectDir, merged }: Setup): string | undefined {
  if (projectDir === null) return undefined;
  if (merged.autoMemoryDirectory) return resolveUserPath(projectDir, merged.autoMemoryDirectory);
  const marker = ancestorsOf(projectDir)
    .map((folder) => join(folder, '.git'))
    .findLast((path) => existsSync(path));
  const worktreeOf =
    marker &&
    statSync(marker).isFile() &&
    /^gitdir: (.*)\/\.git\/worktrees\//.exec(readFileSync(marker, 'utf8'))?.[1];
  const root = marker ? resolve(dirname(marker), worktreeOf || '.') : projectDir;
  return join(claudeConfigDir(), 'projects', projectSlug(root), 'memory');
}

function startingFiles(setup: Setup): Start[] {
  const { projectDir, merged } = setup;
  const file = (scope: Scope, ...parts: string[]): Start => ({
    kind: 'CLAUDE.md',
    scope,
    path: join(...parts),
  });
  const rules = (scope: Scope, folder: string): Start[] =>
    globSync('**/*.md', { cwd: join(folder, 'rules'), absolute: true })
      .sort()
      .map((path) => ({ kind: 'rule', scope, path }));

  const user = file('user', claudeConfigDir(), 'CLAUDE.md');
  const folders = projectDir === null ? [] : ancestorsOf(projectDir);
  const own = folders
    .flatMap((folder) => [
      file('project', folder, 'CLAUDE.md'),
      file('project', folder, '.claude', 'CLAUDE.md'),
      file('local', folder, 'CLAUDE.local.md'),
    ])
    .filter(({ path }) => path !== user.path && existsSync(path));
  const memory = merged.autoMemoryEnabled === false ? undefined : memoryFolder(setup);
  return [
    file('managed', managedDir(), 'CLAUDE.md'),
    user,
    ...rules('user', claudeConfigDir()),
    // AGENTS.md stands in where a project has no CLAUDE.md.
    ...(own.length > 0 ? own : folders.map((folder) => file('project', folder, 'AGENTS.md'))),
    ...folders.flatMap((folder) => rules('project', join(folder, '.claude'))),
    ...(memory ? [{ kind: 'memory', scope: 'project', path: join(memory, 'MEMORY.md') } as const] : []),
  ];
}

/** From the outermost folder inwards. */
function ancestorsOf(folder: string): string[] {
  return dirname(folder) === folder ? [] : [...ancestorsOf(dirname(folder)), folder];
}
