import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import which from 'which';
import { InputError } from '../../../core/errors.ts';
import { isWithin, resolveUserPath } from '../../system/paths.ts';
import { listRunIds, resultsDir, runFolder } from '../../system/results.ts';
import { taskFoldersIn } from '../definition.ts';
import { linkUnlessPresent } from '../tree.ts';
import { holdsSecrets, stampOf, wordsOf, type Dependency, type Search } from './dependency.ts';

/** What the task itself asks for: its "dependencies", and the programs that its commands name. */
export function declaredDependencies(search: Search): Dependency[] {
  const { setup, sandbox } = search;
  const version = () =>
    wordsOf(setup)
      .flatMap((word) => which.sync(word, { path: sandbox.path, nothrow: true }) ?? [])
      .map((program) => stampOf(program, 0));
  return [...setup.dependencies.map((entry) => declared(entry, search)), { version }];
}

function declared(entry: string, { checkout, sandbox, paths }: Search): Dependency {
  const refuse = (problem: string, remedy: string) =>
    new InputError({ problem: `The dependency ${entry} ${problem}.`, remedy });
  const root = checkout ?? sandbox.projectDir;
  const path = resolveUserPath(root, entry);
  if (!existsSync(path)) throw refuse('is not on this machine', 'Install or build it, or correct the path.');
  const real = realpathSync(path);
  const answers = [
    join(root, '.git'),
    resultsDir(sandbox.projectDir),
    ...listRunIds(sandbox.projectDir).map((id) => runFolder(sandbox.projectDir, id)),
    ...taskFoldersIn(join(sandbox.projectDir, 'tasks')),
  ];
  const holdsAnswer =
    answers.some((folder) => isWithin(folder, real) || isWithin(real, folder)) ||
    paths.some((file) => isWithin(real, join(root, file)));
  if (holdsAnswer || holdsSecrets(real, sandbox)) {
    throw refuse(
      "would show the model the project's source or your own files",
      'Name only what is installed or built, and what git does not hold.',
    );
  }
  return {
    readable: [real],
    version: () => stampOf(real, 2),
    attach(dir, home) {
      const [from, to] = isWithin(root, path) ? [root, dir] : [homedir(), home];
      if (!isWithin(from, path)) return {};
      const link = join(to, relative(from, path));
      mkdirSync(dirname(link), { recursive: true });
      linkUnlessPresent(real, link);
      return {};
    },
  };
}
