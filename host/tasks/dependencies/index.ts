import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { hashValue } from '../../../core/hash.ts';
import { listFolder } from '../../system/files.ts';
import { openRepository, type Repository } from '../../system/git.ts';
import { isWithin } from '../../system/paths.ts';
import { refusePatterns, type Sandbox } from '../../system/sandbox/folders.ts';
import { RUNNERS } from '../runners/index.ts';
import { goDependencies, rustDependencies } from './compilers.ts';
import { declaredDependencies } from './declared.ts';
import { wordsOf, type Dependency, type Search, type Setup } from './dependency.ts';
import { nodeDependencies } from './node.ts';
import { programsOf } from './programs.ts';
import { pythonDependencies } from './python.ts';

const LANGUAGES = {
  python: pythonDependencies,
  node: nodeDependencies,
  go: goDependencies,
  rust: rustDependencies,
};

/** git dies if it is refused its settings, as it is in a Mac's hidden home folder. */
const GIT_PROBE = 'if command -v git; then git config --list; fi';

/** All that a tree with these files needs from this machine to run its tests. */
export async function findDependencies(
  setup: Setup,
  paths: string[],
  sandbox: Sandbox,
): Promise<Dependency[]> {
  const runner = RUNNERS[setup.runner];
  const repository = setup.commit ? await openRepository(sandbox.projectDir) : undefined;
  const checkout = repository?.root ?? (runner.needsPackages ? sandbox.projectDir : null);
  const places = repository ? placesOfSource(repository) : [];
  const search: Search = {
    setup,
    sandbox,
    checkout,
    checkouts: checkout ? [checkout, ...places] : [],
    paths,
  };
  const dependencies: Dependency[] = [{ hidden: places, probe: GIT_PROBE }, await programsOf(search)];
  const ofCommands = wordsOf(setup).flatMap((word) =>
    /^(node|npm|npx|pnpm|yarn|bunx?|tsc)$/.test(word)
      ? (['node'] as const)
      : /^(python3?|uv|poetry)$/.test(word)
        ? (['python'] as const)
        : [],
  );
  for (const language of new Set([...runner.languages(setup.command), ...ofCommands]))
    dependencies.push(...(await LANGUAGES[language](search)));
  return [...dependencies, ...declaredDependencies(search)];
}

/** Raise it when a change to grading or to a runner could change a grade. */
const GRADER_VERSION = 3;

/** A hash of all that a grade depends on besides the task and the edits. */
export async function dependenciesKey(
  setup: Setup | null,
  paths: string[],
  sandbox: Sandbox,
): Promise<string> {
  const dependencies = setup ? await findDependencies(setup, paths, sandbox) : [];
  return hashValue([GRADER_VERSION, process.platform, process.arch, versionsOf(dependencies)]);
}

export function versionsOf(dependencies: Dependency[]): unknown[] {
  return dependencies.flatMap((dependency) => (dependency.version ? [dependency.version()] : []));
}

/** Makes a tree on disk ready to run its tests. The model's sandbox and the grader's are both set up from this. */
export function attachDependencies(dependencies: Dependency[], sandbox: Sandbox, dir: string, home: string) {
  const attached = dependencies.map((dependency) => dependency.attach?.(dir, home) ?? {});
  const path = [...attached.flatMap(({ path = [] }) => path), ...sandbox.path.split(delimiter)];
  const env: Record<string, string> = { PATH: [...new Set(path)].join(delimiter) };
  for (const each of attached) Object.assign(env, each.env);

  const inAny = (folders: string[], inner: string) => folders.some((folder) => isWithin(folder, inner));
  const toHide = [...new Set(dependencies.flatMap(({ hidden = [] }) => hidden))];
  const toShow = [...new Set(dependencies.flatMap(({ readable = [] }) => readable))];
  const readable = toShow.filter((shown) => inAny([...sandbox.hidden, ...toHide], shown));
  const hidden = toHide.filter((secret) => !inAny(sandbox.hidden, secret) || inAny(readable, secret));
  refusePatterns([...readable, ...hidden]);
  return { env, readable, hidden };
}

/** The project may be one package of a larger checkout, a linked worktree of another, or have such worktrees. */
function placesOfSource({ root, gitDir }: Repository): string[] {
  const worktrees = listFolder(join(gitDir, 'worktrees'))
    .map((name) => join(gitDir, 'worktrees', name, 'gitdir'))
    .filter((record) => existsSync(record))
    .map((record) => resolve(dirname(record), readFileSync(record, 'utf8').trim(), '..'))
    .filter((path) => existsSync(path));
  return [
    root,
    basename(gitDir) === '.git' ? dirname(gitDir) : gitDir,
    ...worktrees.map((path) => realpathSync(path)),
  ];
}
