import { basename, delimiter, dirname } from 'node:path';
import { openRepository, type Repository } from '../../system/git.ts';
import { isWithin } from '../../system/paths.ts';
import { refusePatterns, type Sandbox } from '../../system/sandbox/folders.ts';
import { RUNNERS } from '../runners/index.ts';
import { provideDeclared } from './declared.ts';
import { provideNode } from './node.ts';
import type { Provision, Search, Setup } from './provision.ts';
import { providePython } from './python.ts';

const LANGUAGES = { python: providePython, node: provideNode };

/** All that a tree with these files needs from this machine to run its tests. */
export async function findDependencies(
  setup: Setup,
  paths: string[],
  sandbox: Sandbox,
): Promise<Provision[]> {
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
  const provisions: Provision[] = [{ hidden: places }];
  for (const language of runner.languages(setup.command))
    provisions.push(...(await LANGUAGES[language](search)));
  return [...provisions, ...provideDeclared(search)];
}

/** Makes a tree on disk ready to run its tests. The model's sandbox and the grader's are both set up from this. */
export function equip(provisions: Provision[], sandbox: Sandbox, dir: string, home?: string) {
  const attached = provisions.map((provision) => provision.attach?.(dir, home) ?? {});
  const path = [...attached.flatMap(({ path = [] }) => path), ...sandbox.path.split(delimiter)];
  const env: Record<string, string> = { PATH: [...new Set(path)].join(delimiter) };
  for (const each of attached) Object.assign(env, each.env);

  const inAny = (folders: string[], inner: string) => folders.some((folder) => isWithin(folder, inner));
  const toHide = [...new Set(provisions.flatMap(({ hidden = [] }) => hidden))];
  const toShow = [...new Set(provisions.flatMap(({ readable = [] }) => readable))];
  const readable = toShow.filter((shown) => inAny([...sandbox.hidden, ...toHide], shown));
  const hidden = toHide.filter((secret) => !inAny(sandbox.hidden, secret) || inAny(readable, secret));
  refusePatterns([...readable, ...hidden]);
  return { env, readable, hidden };
}

/** The project may be one package of a larger checkout, or a linked worktree of another. */
function placesOfSource({ root, gitDir }: Repository): string[] {
  return [root, basename(gitDir) === '.git' ? dirname(gitDir) : gitDir];
}
