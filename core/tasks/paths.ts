import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { TaskSpec } from './task-file.ts';

const DROPPING =
  /^(\.DS_Store|\._.*|Thumbs\.db|__pycache__|.*\.py[co]|\.(pytest|mypy|ruff)_cache|\.git|\.idea|\.vscode|\.claude|node_modules|.*~|.*\.(sw[nop]|orig|bak)|\.#.*|#.*#)$/;

/** Whether a file or folder of this name is one that editors, interpreters and file managers leave about. */
export function isEditorLitter(name: string): boolean {
  return DROPPING.test(name);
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
