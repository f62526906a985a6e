import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseCargoTest } from '../../../core/tasks/cargo-report.ts';
import { goImports, goTestNames, parseGoTest, WITHOUT_PLANT } from '../../../core/tasks/go-report.ts';
import type { TestCase } from '../../../core/tasks/outcomes.ts';
import { reachingTests } from '../../../core/tasks/related-tests.ts';
import { withRustTestsOf } from '../../../core/tasks/rust-tests.ts';
import { readBuild, readTestScript } from '../../../core/tasks/test-script.ts';

/** Recorded from Go 1.26 and cargo 1.95. */
const sample = (name: string) => readFileSync(new URL(`samples/${name}`, import.meta.url), 'utf8');
const outcomes = (cases: TestCase[]) => Object.fromEntries(cases.map(({ id, outcome }) => [id, outcome]));
const detail = (cases: TestCase[], end: string) => cases.find(({ id }) => id.endsWith(end))?.detail;

it('reads `go test -json`, for the wanted files alone', () => {
  const files = new Map([
    ...['TestTotal', 'TestLater', 'TestLiar'].map(
      (name) => [`example.com/shop ${name}`, 'shop_test.go'] as const,
    ),
    ['example.com/shop/broken TestNew', 'broken/new_test.go'],
  ]);
  const cases = parseGoTest(sample('go-test.txt'), files);
  expect(outcomes(cases)).toEqual({
    'shop_test.go::TestTotal': 'failed',
    'shop_test.go::TestTotal/two_items': 'passed',
    'shop_test.go::TestTotal/none': 'failed',
    'shop_test.go::TestLater': 'skipped',
    'shop_test.go::TestLiar': 'failed',
    'broken/new_test.go': 'failed',
  });
  expect(detail(cases, '/none')).toContain('got 1, want 0');
  expect(detail(cases, 'new_test.go')).toContain('undefined: Missing');
});

it("finds a Go file's tests and imports", () => {
  const source = `import (\n "fmt"\n x "example.com/x"\n "example.com/internal/y"\n)\nimport "C"
func TestMain(m *testing.M) {}\nfunc TestÉ(t *testing.T) {}\nfunc ExampleA_b() {}\nfunc (s S) TestNot() {}`;
  expect(goTestNames(source)).toEqual(['TestÉ', 'ExampleA_b']);
  expect(goImports(source)).toEqual(['fmt', 'example.com/x']);
});

it('reads `cargo test`, and puts each test in its file', () => {
  const sources = new Set(['src/lib.rs', 'src/cart/mod.rs', 'tests/api.rs']);
  const cases = parseCargoTest(sample('cargo-test.txt'), (path) => posix.relative('/shop', path), sources);
  expect(outcomes(cases)).toEqual({
    'src/lib.rs::tests::adds': 'passed',
    'src/lib.rs::tests::later': 'skipped',
    'src/cart/mod.rs::tests::empties': 'failed',
    'src/cart/mod.rs::tests::refuses': 'passed',
    'tests/api.rs::sells': 'passed',
  });
  expect(detail(cases, 'empties')).toContain('left: 1');
});

describe("a Rust file's tests", () => {
  const tests = (body: string) => `#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() { ${body} }\n}`;
  const graded = tests(`assert_eq!(f('}'), "}\\"}"); g(r#""}"#); /* } */`);

  it('are put back in place, and added ones go', () => {
    const edited = `fn f<'a>(x: &'a str) {}\n${tests('')}\nfn g() {}\n#[test]\nfn mine() {}\n`;
    expect(withRustTestsOf(edited, `fn f() {}\n${graded}\n`)).toBe(
      `fn f<'a>(x: &'a str) {}\n${graded}\nfn g() {}\n\n`,
    );
  });

  it('come back when they were deleted or commented out', () => {
    const edited = '// #[cfg(test)] mod tests {}\n';
    expect(withRustTestsOf(edited, graded)).toBe(`${edited}\n${graded}\n`);
  });
});

it.each([
  [
    { test: 'mocha --require test/support/env --reporter spec --check-leaks test/ test/acceptance/' },
    {
      runner: 'mocha',
      options: ['--require', 'test/support/env', '--check-leaks'],
      targets: ['test/', 'test/acceptance/'],
    },
  ],
  [
    {
      test: 'cross-env TZ=Europe/London npm run tz && jest --coverage --coverageThreshold="{ \\"global\\": {} }"',
      tz: 'date && jest test/timezone.test --coverage=false',
    },
    { runner: 'jest', options: [], targets: [] },
  ],
  [
    {
      test: 'npm run lint && TZ=UTC npm run unit -- -t 5000',
      lint: 'eslint .',
      unit: 'nyc --reporter=text _mocha -b test/**/*.js',
    },
    { runner: 'mocha', options: ['-t', '5000'], env: { TZ: 'UTC' }, targets: ['test/**/*.js'] },
  ],
  [
    { test: 'node --experimental-vm-modules node_modules/jest/bin/jest.js -c test' },
    {
      runner: 'jest',
      options: ['-c', 'test'],
      env: { NODE_OPTIONS: '--experimental-vm-modules' },
      targets: [],
    },
  ],
  [
    { test: 'node --import tsx --test test' },
    { runner: 'node-test', options: ['--import', 'tsx'], targets: ['test'] },
  ],
  [{ test: 'vitest run --coverage --globals' }, { runner: 'vitest', options: ['--globals'], targets: [] }],
  [
    { test: 'jest --selectProjects unit test --bail' },
    { runner: 'jest', options: ['--selectProjects', 'unit', 'test'], targets: [] },
  ],
  [{ test: 'npm test' }, undefined],
])('keeps the flags and folders of %j', (scripts, expected) => {
  const exists = (path: string) => ['test', 'test/acceptance'].includes(path);
  expect(readTestScript(scripts, exists)).toEqual(expected && { env: {}, ...expected });
});

it('finds the tests that reach a file through others, or are named after it', () => {
  const code = new Map([
    ['src/tax.js', ''],
    ['src/cart.js', "import { tax } from './tax.js';"],
    ['test/buy.test.js', "const cart = require('../src/cart');"],
    ['test/tax.test.js', ''],
    ['test/mail.test.js', "import mail from '../src/mail.js';\n// tax"],
  ]);
  const tests = [...code.keys()].filter((path) => path.startsWith('test/'));
  expect(reachingTests(['src/tax.js'], tests, code)).toEqual(['test/buy.test.js', 'test/tax.test.js']);
});

it('keeps the tests nearest to the fix when too many reach it', () => {
  const far = Array.from({ length: 60 }, (_, index) => `maths/algebra/tests/test_${index}.py`);
  const code = new Map([
    ['maths/array/__init__.py', 'from .dense import Dense'],
    ...far.map((path) => [path, 'from maths.array.dense import Dense'] as const),
    ['maths/array/tests/test_shapes.py', 'from maths.array import Dense'],
  ]);
  const chosen = reachingTests(['maths/array/dense.py'], [...code.keys()].slice(1), code);
  expect([chosen.length, chosen.at(-1)]).toEqual([40, 'maths/array/tests/test_shapes.py']);
});

it.each([
  [{ pretest: 'eslint . && node scripts/schema.js', test: 'jest' }, 'node scripts/schema.js'],
  [{ test: 'yarn lint && yarn build && jest', lint: 'xo', build: 'tsc' }, 'npm run build'],
  [{ test: 'npm run unit', preunit: 'tsc', unit: 'mocha' }, 'tsc'],
  [{ pretest: 'tsc --noEmit', test: 'jest', build: 'tsc' }, undefined],
])('finds the build of %j', (scripts, build) => {
  expect(readBuild(scripts)).toBe(build);
});

it('sees a TestMain that fails a package whose tests pass', () => {
  const events = (...list: object[]) =>
    list.map((each) => JSON.stringify({ Package: 'shop', ...each })).join('\n');
  const planted = events(
    { Action: 'pass', Test: 'TestA' },
    { Action: 'fail', Test: 'TestPlanted' },
    { Action: 'fail' },
  );
  const outcomesAfter = (Action: string) =>
    outcomes(
      parseGoTest(
        `${planted}\n${WITHOUT_PLANT}\n${events({ Action: 'pass', Test: 'TestA' }, { Action })}`,
        new Map([['shop TestA', 'a_test.go']]),
      ),
    );
  expect(outcomesAfter('pass')).toEqual({ 'a_test.go::TestA': 'passed' });
  expect(outcomesAfter('fail')).toMatchObject({ 'a_test.go::(outside any test)': 'failed' });
});
