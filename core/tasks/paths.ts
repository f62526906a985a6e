import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { Format2Spec, TaskSpec } from './task-file.ts';

const LITTER =
  /^(\.DS_Store|\._.*|Thumbs\.db|__pycache__|.*\.py[co]|\.(pytest|mypy|ruff)_cache|\.git|\.idea|\.vscode|\.claude|node_modules|.*~|.*\.(sw[nop]|orig|bak)|\.#.*|#.*#)$/;

/** Whether a file or folder of this name is one that editors, interpreters and file managers leave about. */
export function isEditorLitter(name: string): boolean {
  return LITTER.test(name);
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

/** A pattern never makes a test editable, nor anything that could change how the tests run. */
export function editableMatcher({
  editable,
  tests,
}: Pick<TaskSpec, 'editable' | 'tests'>): (path: string) => boolean {
  const matchesPattern = picomatch(editable, { nonegate: true });
  return (path) =>
    !tests.includes(path) && (editable.includes(path) || (matchesPattern(path) && !belongsToTests(path)));
}

const CODE =
  /(?<!\.d|\.min)\.(py|[cm]?[jt]s|[jt]sx|go|rs|rb|java|kt|scala|swift|php|cs|exs?|dart|c|h|cc|cpp|hpp)$/;

export function isCode(path: string): boolean {
  return CODE.test(path);
}

/** A folder inside a tree, then each one above it up to ".". */
export function ancestry(folder: string): string[] {
  return folder === '.' ? [folder] : [folder, ...ancestry(posix.dirname(folder))];
}

/** A commit's paths less what this product keeps in a repository, since tasks and results hold the answers. */
export function withoutProjectFiles(paths: string[], directory: string): string[] {
  const taskFolders = paths
    .filter((path) => /(^|\/)tasks\/.+\/task\.yaml$/.test(path))
    .map((path) => posix.dirname(path));
  const outside = (folders: string[]) => (path: string) =>
    !folders.some((folder) => path === folder || path.startsWith(`${folder}/`));
  const rest = paths.filter(outside(taskFolders));
  const own = (name: string) => [name, posix.join(directory, name)];
  // A folder named tasks with code of its own is part of the repository's source.
  const tasks = own('tasks').filter(
    (folder) => !rest.some((path) => path.startsWith(`${folder}/`) && isCode(path)),
  );
  return rest.filter(outside([...tasks, ...own('results'), ...own('access-attestation.json')]));
}

/** Files that decide which tests run and how, whatever the runner. */
const RUNNER_CONFIGURATION =
  /(^|\/)(package\.json|\.(mocharc|babelrc|swcrc|npmrc)[^/]*|(jest|babel)\.config\.json|tsconfig[^/]*\.json|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|((site|user)customize|conftest)\.py|go\.(mod|sum|work)|Cargo\.(toml|lock)|rust-toolchain[^/]*|tests\.rs)$|(^|\/)(\.cargo|node_modules|[^/]*\.(dist|egg)-info)\//i;

/** Picks test files by patterns that start at `directory`. A pattern that starts with ! leaves files out. */
export function suiteMatcher(patterns: string[], directory: string): (path: string) => boolean {
  const matches = picomatch(
    patterns.filter((pattern) => !pattern.startsWith('!')),
    { ignore: patterns.filter((pattern) => pattern.startsWith('!')).map((pattern) => pattern.slice(1)) },
  );
  const prefix = directory === '.' ? '' : `${directory}/`;
  return (path) => path.startsWith(prefix) && matches(path.slice(prefix.length));
}

/** In a task of format 2 every file is graded but the tests, what they stand on and the runner's configuration. */
export function sourceMatcher(spec: Format2Spec, suite: string[]): (path: string) => boolean {
  const isInSuite = suiteMatcher(suite, spec.directory);
  const withoutExtension = (path: string) => path.replace(/\.\w+$/, '');
  const named = (spec.options ?? []).map((option) => posix.join(spec.directory, option.replace(/^-.*=/, '')));
  const isTest = (path: string) => isInSuite(path) || spec.tests.includes(path) || spec.hidden.includes(path);
  return (path) => {
    if (spec.editable.includes(path)) return true;
    if (belongsToTests(path) || RUNNER_CONFIGURATION.test(path)) return false;
    if (named.includes(path) || named.includes(withoutExtension(path))) return false;
    return path.endsWith('.rs') || !isTest(path);
  };
}
