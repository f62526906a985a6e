import picomatch from 'picomatch';
import type { TaskSpec } from './task-file.ts';

const DROPPING =
  /^(\.DS_Store|\._.*|Thumbs\.db|__pycache__|.*\.py[co]|\.(pytest|mypy|ruff)_cache|\.git|\.idea|\.vscode|\.claude|node_modules|.*~|.*\.(sw[nop]|orig|bak)|\.#.*|#.*#)$/;

/** Whether a file or folder of this name is one that editors, interpreters and file managers leave about. */
export function isDropping(name: string): boolean {
  return DROPPING.test(name);
}

const TEST_FILE = /(^|\/)(test_[^/]*\.py|tests?\.(py|[cm]?[jt]s)|[^/]*(_test|_spec|[.-]test|\.spec)\.\w+)$/;
const TEST_SUPPORT =
  /(^|\/)(tests?|__tests__|__mocks__|__snapshots__|specs?|testdata)\/|(^|\/)(conftest\.py|[^/]*\.(config|setup|test-d)\.[cm]?[jt]s)$/;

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
