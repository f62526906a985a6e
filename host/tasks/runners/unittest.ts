import { parseSealed, pythonDriverCommand, words } from './driver.ts';
import type { Runner } from './runner.ts';

export const unittest: Runner = {
  languages: () => ['python'],
  needsPackages: false,
  usualTests: ['**/test*.py', '**/*_test.py', '**/check_*.py'],
  canRun: (path) => path.endsWith('.py') && !path.endsWith('__init__.py'),
  check: ({ tests }) => `"$BENCHMARK_PYTHON" -m unittest ${words(tests)}`,
  prepare: (job) => pythonDriverCommand(job, 'run_unittest.py'),
  parse: parseSealed,
};
