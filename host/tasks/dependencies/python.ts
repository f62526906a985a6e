import { existsSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { ancestry, belongsToTests } from '../../../core/tasks/paths.ts';
import { placeInTree, stampOf, type Dependency, type Search } from './dependency.ts';
import { findPython, type Python } from './python-interpreter.ts';

const ENVIRONMENT_FOLDERS = ['.venv', 'venv', 'env', '.env'];

export async function pythonDependencies(search: Search): Promise<Dependency[]> {
  const python = await findPython(search.sandbox, virtualEnvironment(search));
  const { executable, readable, version } = python;
  const interpreter: Dependency = {
    readable,
    probe: '"$BENCHMARK_PYTHON" -c "import hmac, unittest"',
    pythonVersion: version,
    version: () => version,
    attach: () => ({
      // A cached module is reused when an edit keeps the file's size and falls within the same second.
      env: { BENCHMARK_PYTHON: executable, PYTHONDONTWRITEBYTECODE: '1' },
      path: [dirname(executable)],
    }),
  };
  return search.checkout === null ? [interpreter] : [interpreter, packages(python, search)];
}

/** The interpreter of the project's own environment, else of the activated one. */
export function virtualEnvironment({
  checkout,
  setup,
}: Pick<Search, 'checkout' | 'setup'>): string | undefined {
  if (checkout === null) return undefined;
  const own = ancestry(setup.directory).flatMap((folder) =>
    ENVIRONMENT_FOLDERS.map((name) => join(checkout, folder, name)),
  );
  const found = [...own, process.env['VIRTUAL_ENV']].find(
    (dir) => dir && existsSync(join(dir, 'pyvenv.cfg')),
  );
  return found && join(found, 'bin', 'python');
}

/** The tree's own packages go first on the path, so that no installed copy or editable install stands in. */
function packages(python: Python, search: Search): Dependency {
  const { setup, paths } = search;
  const source = join(setup.directory, 'src');
  const hasSourceLayout =
    paths.some((path) => path.startsWith(`${source}/`)) && !paths.includes(join(source, '__init__.py'));
  const editable = python.import_roots.flatMap((root) => placeInTree(root, search) ?? []);
  const roots = [...new Set([...(hasSourceLayout ? [source] : []), setup.directory, ...editable])];

  const libraries = [...python.libraries, ...(python.user ? [python.user.site] : [])];
  const installedCopies = paths
    .filter((path) => path.endsWith('.py') && !belongsToTests(path))
    .map((path) => (basename(path) === '__init__.py' ? dirname(path) : path))
    .filter((module) => roots.includes(dirname(module)))
    .flatMap((module) => libraries.map((library) => join(library, basename(module))))
    .filter((copy) => dirname(copy).endsWith('-packages') && existsSync(copy));
  return {
    readable: python.user ? [python.user.site] : [],
    hidden: installedCopies,
    // The name of each package's .dist-info folder holds its version.
    version: () => libraries.filter((path) => path.endsWith('-packages')).map((path) => stampOf(path, 0)),
    attach: (dir) => ({
      env: {
        PYTHONPATH: roots.map((root) => join(dir, root)).join(delimiter),
        ...(python.user && { PYTHONUSERBASE: python.user.base }),
      },
    }),
  };
}
