// What a repository says of how its tests are run: in its lock files, its scripts and its workflows.
import { existsSync, lstatSync } from 'node:fs';
import { basename, dirname, join, posix, relative } from 'node:path';
import { parse } from 'yaml';
import * as z from 'zod';
import type { Hints } from '../../../core/tasks/making/diagnosis.ts';
import { SetupFile } from '../../../core/tasks/making/setup-file.ts';
import { testJobsOf, type Line, type TestJob } from '../../../core/tasks/making/workflow.ts';
import { managerOf, NODE_MANAGERS, PYTHON_MANAGERS } from '../../../core/tasks/package-managers.ts';
import { ancestry, belongsToTests, isCode, layoutOf } from '../../../core/tasks/paths.ts';
import type { RunnerName } from '../../../core/tasks/runner-names.ts';
import { readBuild, readTestScript, type TestScript } from '../../../core/tasks/test-script.ts';
import { shellQuote } from '../../../core/text.ts';
import { listFolder } from '../../system/files.ts';
import { git, type Repository } from '../../system/git.ts';
import { isWithin } from '../../system/paths.ts';
import { resultsDir } from '../../system/results.ts';
import { RUNNERS } from '../runners/index.ts';
import { foldersOf, readTexts, type Tree } from '../tree.ts';

const MANIFESTS = [
  'package.json',
  'Cargo.toml',
  'pyproject.toml',
  'setup.cfg',
  'tox.ini',
  'pytest.ini',
  'manage.py',
];
const MOCHA_FILES = ['.mocharc.json', '.mocharc.yml', '.mocharc.yaml', '.mocharc.js', '.mocharc.cjs'];
const PYTEST_FILES = ['pytest.ini', 'pyproject.toml', 'tox.ini', 'setup.cfg'];
const SAMPLED_TESTS = 20;
/** A folder with one of these is a package. */
const PACKAGE_FILE = /(^|\/)(package\.json|pyproject\.toml|setup\.py|manage\.py|go\.mod|Cargo\.toml)$/;
/** A folder with one of these runs the tests of the packages inside it. */
const RUNNER_FILE =
  /^((vitest|jest)\.(config|workspace)\.\w+|\.mocharc.*|pytest\.ini|conftest\.py|manage\.py|go\.mod|Cargo\.toml)$/;
const TEST_SCRIPTS = ['test', 'test:unit', 'test:run', 'test:ci'];

interface Framework {
  runner: RunnerName;
  language: string;
  /** Looked for in the test files and in the manifests. */
  sign: RegExp;
}

/** Within a language the first that fits is taken: pytest also runs unittest's files. */
const FRAMEWORKS: Framework[] = [
  { runner: 'bun', language: 'JavaScript', sign: /["']bun:test["']/ },
  { runner: 'vitest', language: 'JavaScript', sign: /["']vitest["']/ },
  { runner: 'node-test', language: 'JavaScript', sign: /["']node:test["']|node --test/ },
  { runner: 'jest', language: 'JavaScript', sign: /["'](jest|@jest\/globals)["']/ },
  { runner: 'mocha', language: 'JavaScript', sign: /"mocha"/ },
  { runner: 'go', language: 'Go', sign: /"testing"/ },
  { runner: 'cargo', language: 'Rust', sign: /^\[(package|workspace)\]/m },
  { runner: 'django', language: 'Python', sign: /^(?![^]*\bpytest\b)[^]*execute_from_command_line/ },
  { runner: 'pytest', language: 'Python', sign: /\bpytest\b|^(async )?def test|^class Test\w*:/m },
  { runner: 'unittest', language: 'Python', sign: /\bunittest\b/ },
];

const List = z.union([z.string().transform((one) => [one]), z.array(z.string())]);
const MochaConfig = z.object({ spec: List.optional(), recursive: z.boolean().optional() });
const Needs = z.record(z.string(), z.unknown()).catch({});
const Package = z.object({
  name: z.string().catch(''),
  main: z.string().catch(''),
  exports: z.unknown().optional(),
  dependencies: Needs,
  devDependencies: Needs,
  scripts: z.record(z.string(), z.string()).catch({}),
  jest: z.object({ testMatch: List.optional() }).optional().catch(undefined),
  mocha: MochaConfig.catch({}),
});

/** The set-up of the project folder, or else of the package inside it that has the most tests. */
export async function detectSetup({ directory }: Repository, tree: Tree): Promise<SetupFile | undefined> {
  const paths = [...tree.files.keys()].filter((path) => isWithin(directory, path));
  const packages = new Set(
    paths.filter((path) => PACKAGE_FILE.test(path) && !belongsToTests(path)).map((path) => dirname(path)),
  );
  const packageOf = (path: string) => ancestry(dirname(path)).find((folder) => packages.has(folder));
  const whole = await detectIn(directory, tree);
  const inner = whole?.tests.filter((test) => (packageOf(test) ?? directory) !== directory) ?? [];
  const isConfigured = paths.some((path) => dirname(path) === directory && RUNNER_FILE.test(basename(path)));
  if (whole && (whole.isDeclared || isConfigured || 2 * inner.length <= whole.tests.length))
    return whole.setup;

  let best: Awaited<ReturnType<typeof detectIn>>;
  for (const folder of new Set(
    layoutOf(paths, directory, ['**']).tests.filter(belongsToTests).map(packageOf),
  )) {
    const found = folder && folder !== directory ? await detectIn(folder, tree) : undefined;
    if (folder && found && found.tests.length > (best?.tests.length ?? 0))
      best = { ...found, setup: { ...found.setup, directory: relative(directory, folder) } };
  }
  return (best ?? whole)?.setup;
}

/** The framework that runs the most test files of a folder, with the flags of its test script. */
async function detectIn(directory: string, tree: Tree) {
  const paths = [...tree.files.keys()];
  const manifests = await joinedText(
    tree,
    ancestry(directory).flatMap((folder) => MANIFESTS.map((name) => join(folder, name))),
  );
  const own = (names: string[]) =>
    joinedText(
      tree,
      names.map((name) => join(directory, name)),
    );
  const manifest = Package.parse(readLoosely(await own(['package.json'])));
  const folders = foldersOf(paths);
  const isFolder = (path: string) => folders.has(join(directory, path));
  const job = await testJobFor(directory, 'node', tree);
  const scripts = {
    ...manifest.scripts,
    '(workflow)': job?.test.folder === directory ? job.test.command : '',
  };
  const exists = (path: string) => isFolder(path) || tree.files.has(join(directory, path));
  const script = [...TEST_SCRIPTS, '(workflow)']
    .map((name) => readTestScript(scripts, exists, name))
    .find(Boolean);
  const mocha = { ...manifest.mocha, ...readMochaConfig(await own(MOCHA_FILES)) };

  const best = new Map<string, { setup: SetupFile; tests: string[]; isDeclared: boolean }>();
  for (const { runner, language, sign } of FRAMEWORKS) {
    const scripted = script?.runner === runner ? script : undefined;
    if (best.has(language) && !scripted) continue;
    const patterns =
      runner === 'mocha'
        ? mochaPatterns(mocha, scripted, isFolder)
        : runner === 'jest'
          ? manifest.jest?.testMatch?.map((pattern) => pattern.replace('<rootDir>/', ''))
          : (runner === 'node-test' || runner === 'bun') && scripted?.targets.length
            ? patternsOf(
                scripted.targets,
                runner === 'bun' ? (RUNNERS.bun.usualTests[0] ?? '') : '**/*.{js,mjs,cjs}',
                isFolder,
              )
            : runner === 'pytest'
              ? pytestPatterns(await own(PYTEST_FILES), isFolder)
              : undefined;
    const { tests } = layoutOf(paths, directory, patterns ?? RUNNERS[runner].usualTests);
    if (tests.length === 0) continue;
    const sample = await joinedText(tree, tests.slice(0, SAMPLED_TESTS));
    if (!scripted && !sign.test(manifests + sample)) continue;
    const build = readBuild(manifest.scripts, scriptRunnerIn(directory, tree));
    const setup = SetupFile.parse({
      runner,
      ...(language === 'JavaScript' && build && { build }),
      ...(patterns && { tests: patterns }),
      ...(scripted?.options.length && { options: scripted.options }),
      ...(scripted && Object.keys(scripted.env).length > 0 && { env: scripted.env }),
    });
    best.set(language, {
      setup,
      tests,
      isDeclared: Boolean(scripted ?? manifest.jest) || manifests.includes('[tool.pytest'),
    });
  }
  return [...best.values()].sort((a, b) => b.tests.length - a.tests.length)[0];
}

const hasAbove = (directory: string, tree: Tree) => (file: string) =>
  ancestry(directory).some((folder) => tree.files.has(join(folder, file)));

/** Yarn refuses a tree whose lock file is not the installed one, as an old commit's is not. npm runs any script. */
function scriptRunnerIn(directory: string, tree: Tree): string {
  return `${managerOf(['pnpm', 'bun'], hasAbove(directory, tree)) ?? 'npm'} run`;
}

/** The job that tests this folder, else one that tests a folder above it. */
async function testJobFor(
  directory: string,
  language: string | undefined,
  tree: Tree,
): Promise<TestJob | undefined> {
  const files = [...tree.files.keys()].filter((path) => /^\.github\/workflows\/[^/]+\.ya?ml$/.test(path));
  const isOther =
    language === 'python' ? /\b(npm|pnpm|yarn|bun|jest|vitest)\b/ : /\b(pytest|python|uv|poetry|tox)\b/;
  const jobs = [...(await readTexts(tree, files)).values()]
    .flatMap((text) => testJobsOf(readLoosely(text ?? '')))
    .filter(({ test }) => !isOther.test(test.command));
  return ancestry(directory).flatMap((folder) => jobs.filter(({ test }) => test.folder === folder))[0];
}

const ENV_FILES = ['.env.example', '.env.sample', '.env.template', '.env', '.env.test'];
const BUILD_LINE =
  /^(npm|npx|pnpm|yarn|bun|make|just|python3?|uv|poetry)\b.*\b(build\w*|generate|codegen|compile\w*|collectstatic)\b/;
const MIGRATION_LINE = /migrat|prestart|alembic|\bdb[: ](push|setup|prepare|seed)/;
/** Each is built for every run of the tests. */
const MAX_PACKAGES_BUILT = 6;

export async function findHints({
  repository,
  tree,
  setup,
}: {
  repository: Repository;
  tree: Tree;
  setup: SetupFile;
}): Promise<Hints> {
  const { directory } = repository;
  const [language] = RUNNERS[setup.runner].languages(setup.command);
  const job = await testJobFor(directory, language, tree);
  const [has, run] = [hasAbove(directory, tree), scriptRunnerIn(directory, tree)];
  const fromHere = ({ command, folder }: Line) =>
    folder === directory ? command : `(cd ${shellQuote(relative(directory, folder))} && ${command})`;
  const ofWorkflow = (kind: RegExp) =>
    job?.before.filter(({ command }) => kind.test(command) && !/docker/.test(command)).map(fromHere) ?? [];

  const manifests = await readTexts(
    tree,
    [...tree.files.keys()].filter((path) => basename(path) === 'package.json' && !belongsToTests(path)),
  );
  const packages = [...manifests].map(([path, text]) => ({
    folder: dirname(path),
    ...Package.parse(readLoosely(text ?? '')),
  }));
  /** The monorepo's own packages that this one needs built, each after those that it needs itself. */
  const unbuilt = new Set<string>();
  const seen = new Set([directory]);
  const visit = (folder: string) => {
    const { dependencies, devDependencies } = packages.find((each) => each.folder === folder) ?? {};
    for (const other of packages.filter(({ name }) =>
      Object.hasOwn({ ...dependencies, ...devDependencies }, name),
    )) {
      if (seen.has(other.folder)) continue;
      seen.add(other.folder);
      visit(other.folder);
      if (
        other.scripts['build'] &&
        /\b(dist|build|lib|out)\//.test(JSON.stringify([other.main, other.exports]))
      )
        unbuilt.add(other.folder);
    }
  };
  visit(directory);
  const building = (folder: string) => fromHere({ command: `${run} build`, folder });
  const builder = ancestry(directory).find((folder) =>
    packages.some((each) => each.folder === folder && each.scripts['build']),
  );
  const builds = [
    unbuilt.size <= MAX_PACKAGES_BUILT ? [...unbuilt].map(building) : [],
    language === 'node' && has('prisma/schema.prisma') ? ['prisma generate'] : [],
    ofWorkflow(BUILD_LINE),
    language === 'node' && builder ? [building(builder)] : [],
  ];

  const envFiles = ancestry(directory)
    .toReversed()
    .flatMap((folder) => ENV_FILES.map((name) => join(folder, name)))
    .filter((path) => tree.files.has(path));
  const texts = await readTexts(tree, envFiles);
  const assignments = envFiles.flatMap((path) => [
    ...(texts.get(path) ?? '').matchAll(/^(?:export )?([A-Za-z_]\w*)=["']?([^\s"']*)/gm),
  ]);
  const example = has('.env') ? undefined : envFiles.findLast((path) => !path.endsWith('.test'));
  const migrations = ofWorkflow(MIGRATION_LINE);
  const manager = managerOf(language === 'python' ? PYTHON_MANAGERS : NODE_MANAGERS, has);
  const withPip = has('requirements.txt') ? 'pip install -r requirements.txt' : 'pip install -e .';
  return {
    builds: [...new Set(builds.map((steps) => steps.join(' && ')))].filter(Boolean),
    migrations: migrations.length === 0 && has('alembic.ini') ? ['alembic upgrade head'] : migrations,
    workflowEnv: job?.env ?? {},
    variables: {
      ...Object.fromEntries(assignments.map(([, name, value]) => [name, value])),
      ...job?.serviceEnv,
      ...job?.env,
    },
    envExample: example && relative(directory, example),
    ignored: await ignoredIn(repository),
    install: manager === 'uv' ? 'uv sync' : manager ? `${manager} install` : withPip,
  };
}

async function ignoredIn({ root, directory }: Repository): Promise<string[]> {
  const listing = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  return (await git(root, [...listing, '--', directory])).split('\0').filter(Boolean);
}

/** Tools make these for themselves. */
const TOOL_FOLDER =
  /^(\.(?!tmp$|data$).*|node_modules|__pycache__|dist|build|out|lib|target|coverage|htmlcov|.*\.egg-info)$/;
const MAX_FOLDER_DEPTH = 3;

/** The folders that the workflow makes for the tests, and those of the checkout that git ignores and the code names. */
export async function detectEmptyFolders(
  repository: Repository,
  tree: Tree,
  projectDir: string,
): Promise<string[]> {
  const { root, directory } = repository;
  const jobs = [await testJobFor(directory, 'node', tree), await testJobFor(directory, 'python', tree)];
  const tracked = foldersOf(tree.files.keys());
  const made = jobs
    .flatMap((job) => job?.before ?? [])
    .flatMap(
      ({ command, folder }) =>
        /^mkdir (?:-p )?(\w[\w/ -]*)$/
          .exec(command)?.[1]
          ?.split(/ +/)
          .map((name) => join(folder, name)) ?? [],
    )
    .filter((folder) => !tracked.has(folder));
  const isData = (folder: string) =>
    !TOOL_FOLDER.test(basename(folder)) &&
    lstatSync(join(root, folder)).isDirectory() &&
    !['pyvenv.cfg', '.git'].some((mark) => existsSync(join(root, folder, mark))) &&
    join(root, folder) !== resultsDir(projectDir);
  const ignored = (await ignoredIn(repository))
    .filter((path) => path.endsWith('/'))
    .map((path) => path.slice(0, -1))
    // git also lists a folder that only holds ignored ones.
    .filter((path) => isData(path) && join(root, path) !== join(projectDir, 'tasks'));
  if (ignored.length === 0) return [...new Set(made)];

  const named = new Set<string>();
  for await (const [, content] of tree.read([...tree.files.keys()].filter(isCode)))
    for (const [name] of content.toString().matchAll(/(?<=['"`/])[\w.-]+(?=['"`/])/g)) named.add(name);
  const namedIn = (folder: string, depth: number): string[] => {
    if (!named.has(basename(folder)) || !isData(folder)) return [];
    const inner = depth < MAX_FOLDER_DEPTH ? listFolder(join(root, folder)) : [];
    const deeper = inner.flatMap((name) => namedIn(join(folder, name), depth + 1));
    return deeper.length > 0 ? deeper : [folder];
  };
  return [...new Set([...made, ...ignored.flatMap((folder) => namedIn(folder, 1))])].sort();
}

function mochaPatterns(
  { spec = [], recursive }: z.infer<typeof MochaConfig>,
  script: TestScript | undefined,
  isFolder: (path: string) => boolean,
): string[] | undefined {
  const isDeep = recursive || script?.options.includes('--recursive');
  const targets = [...(script?.targets ?? []), ...spec];
  if (targets.length === 0 && !isDeep) return undefined;
  return patternsOf(
    targets.length > 0 ? targets : ['test'],
    `${isDeep ? '**/' : ''}*.{js,cjs,mjs,ts}`,
    isFolder,
  );
}

/** The folders of `testpaths`, which is a list in TOML and words in the other files. */
function pytestPatterns(settings: string, isFolder: (path: string) => boolean): string[] | undefined {
  const listed = /^testpaths\s*=\s*(\[[^\]]*\]|.*(\n[ \t]+.*)*)/m.exec(settings)?.[1]?.replace(/#.*/g, '');
  const folders = listed?.match(/[^\s"',[\]]+/g)?.map((path) => posix.join(path, '.')) ?? [];
  if (folders.length === 0 || !folders.every(isFolder)) return undefined;
  return folders.flatMap((folder) => RUNNERS.pytest.usualTests.map((pattern) => posix.join(folder, pattern)));
}

function patternsOf(targets: string[], inFolder: string, isFolder: (path: string) => boolean): string[] {
  const paths = targets.map((target) => posix.normalize(target).replace(/\/$/, ''));
  return [...new Set(paths.map((path) => (isFolder(path) ? `${path}/${inFolder}` : path)))];
}

/** A configuration in JavaScript is not run, but one that only exports an object reads as YAML. */
function readMochaConfig(text: string): z.infer<typeof MochaConfig> {
  const data = text.replace(/^[^]*module\.exports\s*=|^\s*\/\/.*|;\s*$/gm, '');
  return MochaConfig.catch({}).parse(readLoosely(data));
}

function readLoosely(text: string): object {
  try {
    return z
      .looseObject({})
      .parse(parse(text.replaceAll('\t', ' '), { logLevel: 'error', uniqueKeys: false }));
  } catch {
    return {};
  }
}

async function joinedText(tree: Tree, paths: string[]): Promise<string> {
  return [...(await readTexts(tree, paths)).values()].join('\n');
}
