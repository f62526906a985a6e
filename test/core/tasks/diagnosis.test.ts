import { expect, it } from 'vitest';
import { parse } from 'yaml';
import {
  adviceFor,
  failingShare,
  firstError,
  proposalsFor,
  type Hints,
} from '../../../core/tasks/making/diagnosis.ts';
import { SetupFile } from '../../../core/tasks/making/setup-file.ts';
import { testJobsOf } from '../../../core/tasks/making/workflow.ts';
import type { SuiteRun } from '../../../core/tasks/outcomes.ts';

const runOf = (output: string, keys: Partial<SuiteRun> = {}): SuiteRun => ({
  outcomes: new Map(),
  planted: [],
  exitCode: 1,
  limitReached: null,
  output,
  seconds: 1,
  ...keys,
});
const NO_HINTS: Hints = {
  builds: [],
  migrations: [],
  workflowEnv: {},
  variables: {},
  envExample: undefined,
  ignored: [],
  install: 'uv sync',
};
const proposals = (output: string, hints: Partial<Hints>, platform = 'linux') =>
  proposalsFor(runOf(output), SetupFile.parse({ runner: 'pytest' }), { ...NO_HINTS, ...hints }, platform);

it('counts a file that does not load as much as one with many tests', () => {
  const passed = Array.from({ length: 99 }, (_, n) => [`a.js::${n}`, 'passed'] as const);
  expect(failingShare(runOf('', { outcomes: new Map([...passed, ['b.js', 'failed']]) }))).toBe(0.5);
});

it('takes the error that most failures share', () => {
  const missing = 'Traceback (most recent call last):\n  File "a.py"\nKeyError: API_URL';
  const details = new Map([
    ['a', 'AssertionError: 1 != 2'],
    ['b', missing],
    ['c', missing],
  ]);
  expect(firstError(runOf('', { details }))).toBe('KeyError: API_URL');
});

it("points the project's own variables at each service, and on a Mac leaves that to the user", () => {
  const refused = 'Error: connect ECONNREFUSED 127.0.0.1:5432\nError: connect ECONNREFUSED 127.0.0.1:6379';
  const variables = {
    PASS: 'x',
    DATABASE_URL: 'postgresql+asyncpg://shop:${PASS}@db:5432/orders',
    REDIS_URL: 'redis://cache/1',
  };
  const [linux] = proposals(refused, { variables, migrations: ['alembic upgrade head'] });
  expect(linux).toEqual({
    keys: {
      before_tests: expect.stringMatching(
        /^start-postgres \$TEST_PORT shop orders && alembic upgrade head && redis-server --port \$TEST_PORT_2/,
      ),
      env: {
        DATABASE_URL: 'postgresql+asyncpg://shop:x@127.0.0.1:$TEST_PORT/orders',
        REDIS_URL: 'redis://127.0.0.1:$TEST_PORT_2/1',
      },
    },
  });
  expect(proposals(refused, { variables }, 'darwin')).toEqual([]);
  expect(adviceFor(runOf(refused), NO_HINTS, 'setup.yaml', 'darwin')).toContain('Make these tasks on Linux');
  const redis = 'Error: connect ECONNREFUSED 127.0.0.1:6379';
  expect(proposals(redis, { variables }, 'darwin')).toMatchObject([
    { keys: { allow_local_ports: true }, caution: expect.stringContaining('every port') },
  ]);
  // A port that cannot be moved is the user's own database's there.
  expect(proposals(redis, {}, 'darwin')).toEqual([]);
});

it('shares an ignored file unasked only if it cannot hold a secret, and .env never', () => {
  const ignored = ['.env', 'shop/_version.py', 'shop/local_settings.py'];
  expect(proposals("ModuleNotFoundError: No module named 'shop._version'", { ignored })).toEqual([
    { keys: { dependencies: ['shop/_version.py'] } },
  ]);
  expect(proposals("ModuleNotFoundError: No module named 'local_settings'", { ignored })).toMatchObject([
    { caution: expect.stringContaining('secret') },
  ]);
  expect(proposals("Error: ENOENT: no such file or directory, open '.env'", { ignored })).toEqual([]);
});

it('reads the job that runs the tests, less what only GitHub knows', () => {
  const jobs = testJobsOf(
    parse(`env: { TZ: UTC, TOKEN: '\${{ secrets.TOKEN }}' }
jobs:
  browser: { steps: [{ run: npx playwright test }, { run: npm run test:e2e }] }
  unit:
    defaults: { run: { working-directory: ./api/ } }
    services: { db: { image: postgres, env: { POSTGRES_DB: shop } } }
    steps:
      - uses: actions/checkout@v5
      - run: |
          pip install pytest
          python manage.py test \\
            --settings=shop.testing
        env: { WORKERS: 1 }`),
  );
  expect(jobs).toMatchObject([
    {
      before: [{ command: 'pip install pytest', folder: 'api' }],
      test: { folder: 'api' },
      serviceEnv: { POSTGRES_DB: 'shop' },
    },
  ]);
  expect(jobs[0]?.env).toEqual({ TZ: 'UTC', WORKERS: '1', DJANGO_SETTINGS_MODULE: 'shop.testing' });
});
