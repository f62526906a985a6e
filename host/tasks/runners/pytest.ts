import { parseSealed, pythonDriverCommand, words } from './driver.ts';
import type { Runner } from './runner.ts';

export const pytest: Runner = {
  languages: () => ['python'],
  needsPackages: true,
  usualTests: ['**/test_*.py', '**/*_test.py', '**/tests.py'],
  canRun: (path) => path.endsWith('.py') && !/(^|\/)(conftest|__init__)\.py$/.test(path),
  check: ({ tests }) => `"$BENCHMARK_PYTHON" -m pytest -q ${words(tests)}`,
  prepare: (job) => pythonDriverCommand(job, 'run_pytest.py'),
  parse: parseSealed,
};
