import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { TaskSpec } from './task-file.ts';

/** Whether a file or folder of this name is one that interpreters, git, the client and file managers leave about. */
export function isToolLitter(name: string): boolean {
  return /^(\.DS_Store|\._.*|__pycache__|.*\.py[co]|\.(pytest|mypy|ruff)_cache|\.git|\.claude|node_modules|\.venv)$/.test(
    name,
  );
}

/** The same, with what editors leave in a folder that a person keeps. */
export function isEditorLitter(name: string): boolean {
  return (
    isToolLitter(name) || /^(Thumbs\.db|\.idea|\.vscode|.*~|.*\.(sw[nop]|orig|bak)|\.#.*|#.*#)$/.test(name)
  );
}

const TEST_FILE =
  /(^|\/)(test_[^/]*\.py|tests?\.(py|[cm]?[jt]s)|[^/]*(_test|_spec|[.-]test|\.spec|[a-z]Tests?)\.\w+)$/;
const TEST_SUPPORT =
  /(^|\/)(tests?|__tests__|__mocks__|__snapshots__|specs?|testdata)\/|(^|\/)(conftest\.py|[^/]*\.(config|setup|workspace|test-d)\.[cm]?[jt]s)$/;

/** Whether a file is named as test files usually are. */
export function looksLikeTest(path: string): boolean {
  return TEST_FILE.test(path);
}

/** Test files, and what they stand on: helpers, snapshots and the runner's configuration. */
export function belongsToTests(path: string): boolean {
  return TEST_FILE.test(path) || TEST_SUPPORT.test(path);
}

const CODE =
  /(?<!\.d|\.min)\.(py|[cm]?[jt]s|[jt]sx|go|rs|rb|java|kt|scala|swift|php|cs|exs?|dart|c|h|cc|cpp|hpp)$/;

export function isCode(path: string): boolean {
  return CODE.test(path);
}

const OTHER_SOURCE =
  /(?<!\.min)\.(vue|svelte|astro|pyx|pxd|pxi|sql|graphql|gql|proto|prisma|html|s?css|less|ejs|hbs|pug|erb|j2|jinja2?|tmpl|sh|lua|coffee|cxx|mm?|zig|pegjs|pest)$/;

/** Code, and the templates, queries and styles in which a fix may also lie. */
export function isSource(path: string): boolean {
  return isCode(path) || OTHER_SOURCE.test(path);
}

/** What is built from the source, and so holds a fix as well. */
export function isBuilt(path: string): boolean {
  return /\.(min\.\w+|map|d\.[cm]?ts|pyi|flow)$|(^|\/)(dist|build|umd|cjs|esm)\//.test(path);
}

/** A folder inside a tree, then each one above it up to ".". */
export function ancestry(folder: string): string[] {
  return folder === '.' ? [folder] : [folder, ...ancestry(posix.dirname(folder))];
}

/** Files that decide which tests run and how, whatever the runner. */
const RUNNER_CONFIGURATION =
  /(^|\/)(\.(mocharc|babelrc|swcrc|npmrc)[^/]*|(jest|babel)\.config\.json|\.?pytest\.(ini|toml)|tox\.ini|((site|user)customize|conftest)\.py|go\.work|Cargo\.lock|rust-toolchain[^/]*|tests\.rs)$|(^|\/)(\.cargo|node_modules|[^/]*\.(dist|egg)-info)\//i;

/** Whether a runner could load a new file of this name unasked, so that it must not be there for grading. */
export function mayLoadUnasked(path: string): boolean {
  return (
    RUNNER_CONFIGURATION.test(path) ||
    /(^|\/)(__\w+__[/.]|package\.json$)|\.(config|setup|workspace)\.\w+$|(_test\.go|\.rs|\.snap)$/.test(path)
  );
}

/** Picks test files by patterns that start at `directory`. A pattern that starts with ! leaves files out. */
export function suiteMatcher(patterns: string[], directory: string): (path: string) => boolean {
  const matches = picomatch(
    patterns.filter((pattern) => !pattern.startsWith('!')),
    { ignore: patterns.filter((pattern) => pattern.startsWith('!')).map((pattern) => pattern.slice(1)) },
  );
  const prefix = directory === '.' ? '' : `${directory}/`;
  return (path) => path.startsWith(prefix) && matches(path.slice(prefix.length));
}

const ALWAYS_SUPPORT =
  /(^|\/)(tests?|__(tests|mocks|snapshots|fixtures)__|testdata)\/|(^|\/)(conftest\.py|([^/]*\.(setup|workspace|test-d)|(vite(st)?|jest|babel)\.([^/]*\.)?config)\.[cm]?[jt]s)$|\.(snap|golden|ambr)$/;
const HELPER_FILE =
  /(^|\/)(test(ing)?[-_]?(util|helper)s?|setup[-_]?tests?|test[-_]?setup)\.\w+$|\.(stderr|stdout)$/i;
const HELPER_FOLDER = /^(fixtures?|goldens?|test(ing)?[-_]?(utils?|helpers?|data|support|fixtures))$/i;
/** Code in a folder of such a name is as likely to be the product's own. */
const OUTPUT_FOLDER = /^(snapshots|expected|specs?)$/;

/**
 * Test files, with their helpers, expected outputs and configuration. A name that source may also have
 * is judged by the tree's `paths`, and never takes in one of the files that are `known` to be source.
 */
export function testSupportMatcher(
  paths: string[],
  isInSuite: (path: string) => boolean,
  known: string[] = [],
): (path: string) => boolean {
  const files = new Set(paths);
  const foldersAbove = (path: string) => ancestry(posix.dirname(path));
  const folders = new Set(paths.flatMap(foldersAbove));
  // The suite's patterns take in all of Rust's source.
  const tests = paths.filter((path) => looksLikeTest(path) || (isInSuite(path) && !path.endsWith('.rs')));
  const withTests = new Set(tests.flatMap(foldersAbove));
  return (path) => {
    const named = (name: RegExp) => foldersAbove(path).filter((folder) => name.test(posix.basename(folder)));
    if (looksLikeTest(path) || ALWAYS_SUPPORT.test(path)) return true;
    if (named(/^specs?$/).some((folder) => withTests.has(folder))) return true;
    if (/\.config\.[cm]?[jt]s$/.test(path) && files.has(posix.join(path, '../package.json'))) return true;
    if (known.includes(path)) return false;
    if (HELPER_FILE.test(path) || named(HELPER_FOLDER).some((folder) => folders.has(folder))) return true;
    return files.has(path) && !isCode(path) && named(OUTPUT_FOLDER).length > 0;
  };
}

/**
 * Every file is graded but the tests, what they stand on and the runner's configuration.
 * `paths` are those of the clean tree, and `undone` those that the task reverts or breaks.
 */
export function sourceMatcher(
  spec: Pick<TaskSpec, 'directory' | 'options' | 'tests' | 'hidden' | 'editable'>,
  suite: string[],
  paths: string[],
  undone: string[],
): (path: string) => boolean {
  const isInSuite = suiteMatcher(suite, spec.directory);
  const known = undone.filter((path) => path.endsWith('.rs') || !spec.hidden.includes(path));
  const supportsTests = testSupportMatcher(paths, isInSuite, known);
  const withoutExtension = (path: string) => path.replace(/\.\w+$/, '');
  const named = (spec.options ?? []).map((option) => posix.join(spec.directory, option.replace(/^-.*=/, '')));
  const isTest = (path: string) => isInSuite(path) || spec.tests.includes(path) || spec.hidden.includes(path);
  const matchesEditable = picomatch(spec.editable, { nonegate: true });
  return (path) => {
    if (spec.editable.includes(path)) return true;
    if (matchesEditable(path) && !isTest(path) && !belongsToTests(path)) return true;
    if (supportsTests(path) || RUNNER_CONFIGURATION.test(path)) return false;
    if (named.includes(path) || named.includes(withoutExtension(path))) return false;
    return path.endsWith('.rs') || !isTest(path);
  };
}

/** Code that the tests are not about. */
const PERIPHERY =
  /^(docs?|examples?|demos?|bench(marks?)?|scripts|playground|dist|build)\/|(^|\/)(\.|(node_modules|vendor|fixtures)\/|(setup|noxfile)\.py$)/;

/** The files of a project folder by their role. Paths are from the repository's top. */
export interface Layout {
  tests: string[];
  sources: string[];
}

/** If `paths` are only some of a tree's, `supportsTests` must be made from them all. */
export function layoutOf(
  paths: string[],
  directory: string,
  testPatterns: string[],
  supportsTests = testSupportMatcher(paths, suiteMatcher(testPatterns, directory)),
): Layout {
  const isTest = suiteMatcher(testPatterns, '.');
  const prefix = directory === '.' ? '' : `${directory}/`;
  const inner = paths
    .filter((path) => path.startsWith(prefix))
    .map((path) => path.slice(prefix.length))
    .filter((path) => !PERIPHERY.test(path));
  // A Rust source file holds its own tests, and so is both.
  const isOnlyTest = (path: string) => isTest(path) && !/(?<!(^|\/)tests)\.rs$/.test(path);
  const sources = inner.filter(
    (path) => isSource(path) && !isOnlyTest(path) && !supportsTests(prefix + path),
  );
  return {
    tests: inner.filter((path) => isTest(path)).map((path) => prefix + path),
    sources: sources.map((path) => prefix + path),
  };
}
