import { installDriver, sealed, words, type Job, type Prepared, type Runner } from './runner.ts';

export const pytest: Runner = {
  languages: () => ['python'],
  needsPackages: true,
  usualTests: ['**/test_*.py', '**/*_test.py', '**/tests.py'],
  canRun: (path) => path.endsWith('.py') && !/(^|\/)(conftest|__init__)\.py$/.test(path),
  check: ({ tests, options }) => `"$BENCHMARK_PYTHON" ${words(['-m', 'pytest', '-q', ...options, ...tests])}`,
  prepare: (job) => runDriver(job, 'run_pytest.py', [...job.options, ...job.tests]),
};

export const unittest: Runner = {
  languages: () => ['python'],
  needsPackages: false,
  usualTests: ['**/test*.py', '**/*_test.py', '**/check_*.py'],
  canRun: (path) => path.endsWith('.py') && !path.endsWith('__init__.py'),
  check: ({ tests }) => `"$BENCHMARK_PYTHON" ${words(['-m', 'unittest', ...tests])}`,
  prepare: (job) => runDriver(job, 'run_unittest.py', job.tests),
};

export const django: Runner = {
  languages: () => ['python'],
  needsPackages: true,
  usualTests: ['**/test*.py', '!**/{settings,management,templatetags}/**'],
  canRun: (path) => unittest.canRun(path),
  check({ tests, options }) {
    const labels = tests.map((test) => test.replace(/\.py$/, '').replaceAll('/', '.'));
    return `"$BENCHMARK_PYTHON" ${words(['manage.py', 'test', ...options, ...labels])}`;
  },
  prepare(job) {
    installDriver(job, 'run_unittest.py');
    return runDriver(job, 'run_django.py', [String(job.tests.length), ...job.tests, ...job.options]);
  },
};

function runDriver(job: Job, name: string, rest: string[]): Prepared {
  installDriver(job, 'driver_support.py');
  const args = words([installDriver(job, name), job.reportFile, job.plant, ...rest]);
  return sealed(job, `TREE_PYTHONPATH="$PYTHONPATH" PYTHONPATH= "$BENCHMARK_PYTHON" ${args}`);
}
