import { existsSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import which from 'which';
import * as z from 'zod';
import { ExplainedError } from '../../../core/errors.ts';
import { managerOf } from '../../../core/tasks/package-managers.ts';
import { ancestry, belongsToTests } from '../../../core/tasks/paths.ts';
import { listFolder } from '../../system/files.ts';
import { FIXTURES_DIR } from '../../system/paths.ts';
import type { Sandbox } from '../../system/sandbox/folders.ts';
import { linkUnlessPresent } from '../tree.ts';
import {
  ASKING,
  deepStampOf,
  installation,
  placeInTree,
  type Dependency,
  type Search,
} from './dependency.ts';

const ENVIRONMENT_FOLDERS = ['.venv', 'venv', 'env', '.env'];

export async function pythonDependencies(search: Search): Promise<Dependency[]> {
  const environment = await virtualEnvironment(search);
  const python = await findPython(search.sandbox, environment && join(environment, 'bin', 'python'));
  const { executable, readable, version } = python;
  const interpreter: Dependency = {
    readable,
    probe: '"$BENCHMARK_PYTHON" -c "import hmac, unittest"',
    pythonVersion: version,
    version: () => version,
    attach: () => ({
      env: {
        BENCHMARK_PYTHON: executable,
        // A cached module is reused when an edit keeps the file's size and falls within the same second.
        PYTHONDONTWRITEBYTECODE: '1',
        // Otherwise the order of a set, and with it a grade, changes from run to run.
        PYTHONHASHSEED: '0',
      },
      path: [dirname(executable)],
    }),
  };
  return search.checkout === null ? [interpreter] : [interpreter, packages(python, environment, search)];
}

/** These keep a project's environment elsewhere, and say where. */
const ASK_FOR_ENVIRONMENT = { poetry: ['env', 'info', '--path'], pipenv: ['--venv'] };
const answers = new Map<string, Promise<string>>();

/** The project's own environment, else the activated one. */
async function virtualEnvironment({ checkout, checkouts, setup }: Search): Promise<string | undefined> {
  if (checkout === null) return undefined;
  const folders = checkouts.flatMap((root) => ancestry(setup.directory).map((folder) => join(root, folder)));
  const isEnvironment = (dir?: string) => dir && existsSync(join(dir, 'pyvenv.cfg'));
  const own = folders.flatMap((folder) => ENVIRONMENT_FOLDERS.map((name) => join(folder, name)));
  const found = [...own, process.env['VIRTUAL_ENV']].find(isEnvironment);
  for (const cwd of found ? [] : folders) {
    const manager = managerOf(['poetry', 'pipenv'], (file) => existsSync(join(cwd, file)));
    if (!manager) continue;
    const ask = () =>
      execa(manager, ASK_FOR_ENVIRONMENT[manager], { ...ASKING, cwd }).then(({ stdout }) => stdout ?? '');
    const answer = answers.get(cwd) ?? ask();
    answers.set(cwd, answer);
    return [await answer].find(isEnvironment);
  }
  return found;
}

/** The tree's own packages go first on the path, so that no installed copy or editable install stands in. */
function packages(python: Python, environment: string | undefined, search: Search): Dependency {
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
    version: () =>
      libraries.filter((path) => path.endsWith('-packages')).map((path) => deepStampOf(path, search.sandbox)),
    attach(dir) {
      const place = environment && placeInTree(environment, search);
      if (place && basename(place) === '.venv' && existsSync(join(dir, dirname(place))))
        linkUnlessPresent(environment, join(dir, place));
      return {
        env: {
          PYTHONPATH: roots.map((root) => join(dir, root)).join(delimiter),
          ...(python.user && { PYTHONUSERBASE: python.user.base }),
          // `poetry run` and `uv run` would each make an empty one.
          ...(environment && { VIRTUAL_ENV: environment, UV_PROJECT_ENVIRONMENT: environment }),
        },
      };
    },
  };
}

const Description = z.object({
  executable: z.string(),
  version: z.string(),
  prefixes: z.array(z.string()),
  libraries: z.array(z.string()),
  /** Folders outside the libraries that it imports from, as editable installs add. */
  import_roots: z.array(z.string()),
  /** Where `pip install --user` has put packages. */
  user: z.object({ base: z.string(), site: z.string() }).nullable(),
});
type Python = z.infer<typeof Description> & { readable: string[] };

/** A version manager's shim takes longer to start than the tests do, so each is asked once. */
const described = new Map<string, z.infer<typeof Description>>();

/** The real interpreter behind `program`, which may be a shim that cannot work in the sandbox. */
export async function findPython(sandbox: Sandbox, program = 'python3'): Promise<Python> {
  const found = which.sync(program, { path: sandbox.path, nothrow: true });
  if (!found) throw unusable(`${program} was not found`);
  const key = `${found}\0${sandbox.projectDir}`;
  const python = described.get(key) ?? (await describe(found, sandbox));
  described.set(key, python);

  const parts = python.prefixes.flatMap((prefix) => [
    ...(existsSync(join(prefix, 'pyvenv.cfg')) ? [join(prefix, 'pyvenv.cfg'), join(prefix, 'bin')] : []),
    ...listFolder(join(prefix, 'lib'))
      .filter((name) => name.startsWith('libpython'))
      .map((name) => join(prefix, 'lib', name)),
  ]);
  const readable = installation(python.executable, python.prefixes, [...parts, ...python.libraries], sandbox);
  return { ...python, readable };
}

async function describe(program: string, sandbox: Sandbox): Promise<z.infer<typeof Description>> {
  const { stdout, failed } = await execa(
    program,
    ['-I', join(FIXTURES_DIR, 'drivers', 'describe_python.py')],
    { ...ASKING, cwd: sandbox.projectDir },
  );
  const answer = /^\{.*\}$/m.exec(stdout)?.[0];
  if (failed || !answer) throw unusable(`${program} does not run`);
  const python = Description.parse(JSON.parse(answer));
  const [major = 0, minor = 0] = python.version.split('.').map(Number);
  if (major === 3 && minor < 9) throw unusable(`${program} is Python ${python.version}`);
  return python;
}

function unusable(detail: string): ExplainedError {
  return new ExplainedError({
    problem: `Python 3.9 or later is needed, and ${detail}.`,
    remedy: `Install it (${process.platform === 'darwin' ? 'brew install python' : 'sudo apt install python3'}) and put python3 on PATH.`,
  });
}
