import { existsSync, lstatSync } from 'node:fs';
import { basename, join, posix } from 'node:path';
import { parse } from 'yaml';
import * as z from 'zod';
import { SetupFile } from '../../../core/tasks/making/setup-file.ts';
import { ancestry, isCode, layoutOf } from '../../../core/tasks/paths.ts';
import type { RunnerName } from '../../../core/tasks/runner-names.ts';
import { readBuild, readTestScript, type TestScript } from '../../../core/tasks/test-script.ts';
import { listFolder } from '../../system/files.ts';
import { git, type Repository } from '../../system/git.ts';
import { resultsDir } from '../../system/results.ts';
import { RUNNERS } from '../runners/index.ts';
import { foldersOf, readTexts, type Tree } from '../tree.ts';

const MANIFESTS = ['package.json', 'Cargo.toml', 'pyproject.toml', 'setup.cfg', 'tox.ini', 'pytest.ini'];
const MOCHA_FILES = ['.mocharc.json', '.mocharc.yml', '.mocharc.yaml', '.mocharc.js', '.mocharc.cjs'];
const SAMPLED_TESTS = 20;
const BUILD_IMPORT = /(?<=(?:from |require\(|import\()['"](?:\.\.?\/)+)(dist|build|lib|out)(?=[/'"])/g;

interface Framework {
  runner: RunnerName;
  language: string;
  /** Looked for in the test files and in the manifests. */
  sign: RegExp;
}

/** Within a language the first that fits is taken: pytest also runs unittest's files. */
const FRAMEWORKS: Framework[] = [
  { runner: 'vitest', language: 'JavaScript', sign: /["']vitest["']/ },
  { runner: 'node-test', language: 'JavaScript', sign: /["']node:test["']|node --test/ },
  { runner: 'jest', language: 'JavaScript', sign: /["'](jest|@jest\/globals)["']/ },
  { runner: 'mocha', language: 'JavaScript', sign: /"mocha"/ },
  { runner: 'go', language: 'Go', sign: /"testing"/ },
  { runner: 'cargo', language: 'Rust', sign: /^\[(package|workspace)\]/m },
  { runner: 'pytest', language: 'Python', sign: /\bpytest\b|^(async )?def test|^class Test\w*:/m },
  { runner: 'unittest', language: 'Python', sign: /\bunittest\b/ },
];

const List = z.union([z.string().transform((one) => [one]), z.array(z.string())]);
const MochaConfig = z.object({ spec: List.optional(), recursive: z.boolean().optional() });
const Package = z.object({
  scripts: z.record(z.string(), z.string()).catch({}),
  jest: z.object({ testMatch: List.optional() }).catch({}),
  mocha: MochaConfig.catch({}),
});

/** The framework that runs the most test files of the project folder, with the flags of its test script. */
export async function detectSetup({ directory }: Repository, tree: Tree): Promise<SetupFile | undefined> {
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
  const script = readTestScript(
    manifest.scripts,
    (path) => isFolder(path) || tree.files.has(join(directory, path)),
  );
  const mocha = { ...manifest.mocha, ...readMochaConfig(await own(MOCHA_FILES)) };

  const best = new Map<string, { setup: SetupFile; count: number }>();
  for (const { runner, language, sign } of FRAMEWORKS) {
    const scripted = script?.runner === runner ? script : undefined;
    if (best.has(language) && !scripted) continue;
    const patterns =
      runner === 'mocha'
        ? mochaPatterns(mocha, scripted, isFolder)
        : runner === 'jest'
          ? manifest.jest.testMatch?.map((pattern) => pattern.replace('<rootDir>/', ''))
          : runner === 'node-test' && scripted?.targets.length
            ? patternsOf(scripted.targets, '**/*.{js,mjs,cjs}', isFolder)
            : undefined;
    const { tests } = layoutOf(paths, directory, patterns ?? RUNNERS[runner].usualTests);
    if (tests.length === 0) continue;
    const sample = await joinedText(tree, tests.slice(0, SAMPLED_TESTS));
    if (!scripted && !sign.test(manifests + sample)) continue;
    const importsBuild = sample.match(BUILD_IMPORT)?.some((folder) => !isFolder(folder));
    const build =
      readBuild(manifest.scripts) ?? (importsBuild && manifest.scripts['build'] && 'npm run build');
    const setup = SetupFile.parse({
      runner,
      ...(language === 'JavaScript' && build && { build }),
      ...(patterns && { tests: patterns }),
      ...(scripted?.options.length && { options: scripted.options }),
      ...(scripted && Object.keys(scripted.env).length > 0 && { env: scripted.env }),
    });
    best.set(language, { setup, count: tests.length });
  }
  return [...best.values()].sort((a, b) => b.count - a.count)[0]?.setup;
}

/** Tools make these for themselves. */
const TOOL_FOLDER =
  /^(\.(?!tmp$|data$).*|node_modules|__pycache__|dist|build|out|lib|target|coverage|htmlcov|.*\.egg-info)$/;
const MAX_FOLDER_DEPTH = 3;

/** The folders of the checkout that git ignores and the code names. Only their names are taken. */
export async function detectEmptyFolders({ root, directory }: Repository, tree: Tree): Promise<string[]> {
  const listing = [
    'ls-files',
    '-z',
    '--others',
    '--ignored',
    '--exclude-standard',
    '--directory',
    '--',
    directory,
  ];
  const isData = (folder: string) =>
    !TOOL_FOLDER.test(basename(folder)) &&
    lstatSync(join(root, folder)).isDirectory() &&
    !['pyvenv.cfg', '.git'].some((mark) => existsSync(join(root, folder, mark))) &&
    join(root, folder) !== resultsDir(join(root, directory));
  const ignored = (await git(root, listing))
    .split('\0')
    .filter((path) => path.endsWith('/'))
    .map((path) => path.slice(0, -1))
    // git also lists a folder that only holds ignored ones.
    .filter((path) => isData(path) && path !== join(directory, 'tasks'));
  if (ignored.length === 0) return [];

  const named = new Set<string>();
  for await (const [, content] of tree.read([...tree.files.keys()].filter(isCode)))
    for (const [name] of content.toString().matchAll(/(?<=['"`/])[\w.-]+(?=['"`/])/g)) named.add(name);
  const namedIn = (folder: string, depth: number): string[] => {
    if (!named.has(basename(folder)) || !isData(folder)) return [];
    const inner = depth < MAX_FOLDER_DEPTH ? listFolder(join(root, folder)) : [];
    const deeper = inner.flatMap((name) => namedIn(join(folder, name), depth + 1));
    return deeper.length > 0 ? deeper : [folder];
  };
  return [...new Set(ignored.flatMap((folder) => namedIn(folder, 1)))].sort();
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
