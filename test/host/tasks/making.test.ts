import { describe, expect, it } from 'vitest';
import { openRepository, readBlobs } from '../../../host/system/git.ts';
import { candidateOfCommit } from '../../../host/tasks/making/commit-candidate.ts';
import { applyFault, findFaults } from '../../../host/tasks/making/faults.ts';
import type { Commit } from '../../../host/tasks/making/history.ts';
import { openProject } from '../../../host/tasks/making/project.ts';
import { commit, git, makeRepository } from '../../support/repositories.ts';

const mutate = (path: string, source: string) =>
  findFaults(path, source).map((fault) => applyFault(source, fault));

describe('faults', () => {
  it.each([
    ['a.py', 'return a < b', 'return a <= b'],
    ['a.py', 'return a is not None', 'return a is None'],
    ['a.py', 'return not a', 'return a'],
    ['a.py', 'return a and b', 'return b'],
    ['a.py', 'return a if c else b', 'return b if c else a'],
    ['a.py', 'return g("é😀", a, b)', 'return g("é😀", b, a)'],
    ['a.py', 'a.sort()\n    return a', 'return a'],
    ['a.js', 'return a === b', 'return a !== b'],
    ['a.js', 'return a[0]', 'return a[1]'],
    ['a.ts', 'return (a as number) * b', 'return (a as number) / b'],
    ['a.ts', 'if (!a) return b;\n    return a', 'return a'],
    ['a.tsx', 'return a ? <A /> : <B />', 'return a ? <B /> : <A />'],
  ])('in %s turn `%s` into `%s`', (path, from, to) => {
    const wrap = (body: string) =>
      path.endsWith('.py') ? `def f(a, b):\n    ${body}\n` : `function f(a, b) {\n    ${body}\n}\n`;
    expect(mutate(path, wrap(from))).toContain(wrap(to));
  });

  it('leave comments, texts, types and the top level alone', () => {
    expect(
      mutate('a.py', 'LIMIT = 1 + 2\ndef f(a: Literal[1]):\n    # a < b\n    return "a < b" + a\n'),
    ).toEqual([]);
    expect(
      mutate('a.ts', 'function f(a: Array<1>): true {\n  // a < b\n  throw new Error(a + 1);\n}\n'),
    ).toEqual([]);
  });
});

it.each([
  ['pytest', { 'tests/test_a.py': 'def test_a(): pass' }],
  ['pytest', { 'test_a.py': 'import unittest', 'pyproject.toml': '[tool.pytest.ini_options]' }],
  ['unittest', { 'test_a.py': 'import unittest' }],
  ['vitest', { 'a.spec.ts': '', 'package.json': '{"devDependencies": {"vitest": "*"}}' }],
  ['node-test', { 'test/a.js': "import test from 'node:test';" }],
  ['mocha', { 'test/a.js': '', 'package.json': '{"devDependencies": {"mocha": "*"}}' }],
  ['vitest', { 'a.test.ts': "from 'vitest'", 'b.test.ts': '', 'tools/test_a.py': 'import pytest' }],
])('finds the runner %s', async (runner, files) => {
  expect((await openProject(makeRepository(files), {})).setup.runner).toBe(runner);
});

it('reads blobs of any size byte for byte', async () => {
  const contents = ['', '\n', 'abc blob 3\n'.repeat(90_000), 'é\r\n', 'x'.repeat(65_536 - 52)];
  const dir = makeRepository(Object.fromEntries(contents.entries()));
  const ids = contents.map((_, index) => git(dir, 'rev-parse', `HEAD:${index}`));
  const read: string[] = [];
  for await (const blob of readBlobs(await openRepository(dir), [...ids, ...ids])) read.push(blob.toString());
  expect(read).toEqual([...contents, ...contents]);
});

describe('a commit', () => {
  async function candidateWith(paths: string[]) {
    const test = "import test from 'node:test';\n";
    const dir = makeRepository({ 'package.json': '{}', 'src/a.js': 'let a = 1;\n', 'a.test.js': test });
    const parent = git(dir, 'rev-parse', 'HEAD');
    const files = {
      'src/a.js': 'let a = 2;\n',
      'a.test.js': `${test}test('a');\n`,
      ...Object.fromEntries(paths.map((path) => [path, 'x\n'])),
    };
    const subject = 'Round prices down when the basket holds vouchers';
    const made = { id: commit(dir, files), parent, subject, message: subject, paths: Object.keys(files) };
    return candidateOfCommit(made as Commit, await openProject(dir, {}), { onlyFailingTests: false });
  }

  it('is undone in all of its source and in what was built from it, but not in its data', async () => {
    const fix = [
      'src/A.vue',
      'src/q.sql',
      'src/retry.config.js',
      'src/spec/parser.js',
      'dist/a.min.js',
      'a.js.map',
    ];
    expect(await candidateWith([...fix, 'rates.json'])).toMatchObject({ revert: ['src/a.js', ...fix] });
  });

  it('has its helpers hidden, and gives no request if it records an output', async () => {
    expect(await candidateWith(['src/testUtils.js'])).toMatchObject({
      hidden: ['a.test.js', 'src/testUtils.js'],
    });
    expect(await candidateWith(['src/snapshots/a.snap'])).not.toHaveProperty('request');
  });
});
