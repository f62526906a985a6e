import { installDriver, sealed, words, type Job, type Prepared, type Runner } from './runner.ts';

export const pytest: Runner = {
  languages: () => ['python'],
  needsPackages: true,
  usualTests: ['**/test_*.py', '**/*_test.py', '**/tests.py'],
  canRun: (path) => path.endsWith('.py') && !/(^|\/)(conftest|__init__)\.py$/.test(path),
  check: ({ tests, options }) => `"$BENCHMARK_PYTHON" ${words(['-m', 'pytest', '-q', ...options, ...tests])}`,
  prepare: (job) => runDriver(job, 'run_pytest.py', job.options),
};

export const unittest: Runner = {
  languages: () => ['python'],
  needsPackages: false,
  usualTests: ['**/test*.py', '**/*_test.py', '**/check_*.py'],
  canRun: (path) => path.endsWith('.py') && !path.endsWith('__init__.py'),
  check: ({ tests }) => `"$BENCHMARK_PYTHON" ${words(['-m', 'unittest', ...tests])}`,
  prepare: (job) => runDriver(job, 'run_unittest.py', []),
};

function runDriver(job: Job, name: string, options: string[]): Prepared {
  installDriver(job, 'driver_support.py');
  const args = words([installDriver(job, name), job.reportFile, job.plant, ...options, ...job.tests]);
  return sealed(job, `TREE_PYTHONPATH="$PYTHONPATH" PYTHONPATH= "$BENCHMARK_PYTHON" ${args}`);
}
