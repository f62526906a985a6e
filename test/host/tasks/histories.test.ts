// Small histories of the kinds that real repositories have, from the commit to the grade that each trial deserves.
import { mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { idsWith } from '../../../core/tasks/outcomes.ts';
import { PACKAGE_DIR } from '../../../host/system/paths.ts';
import { openChecker } from '../../../host/tasks/checker.ts';
import { makeTasks, type Source } from '../../../host/tasks/making/make.ts';
import { minedCommits } from '../../../host/tasks/making/mine.ts';
import { mutants } from '../../../host/tasks/making/mutate.ts';
import { openProject } from '../../../host/tasks/making/project.ts';
import { withContents } from '../../../host/tasks/tree.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { addPytestEnvironment } from '../../support/pytest.ts';
import { commit, git, makeRepository } from '../../support/repositories.ts';
import { freeze } from './trials.ts';

type Files = Record<string, string>;

async function make(dir: string, source: Source = minedCommits({ onlyFailingTests: false })) {
  const options = { projectDir: dir, count: 1, signal: new AbortController().signal };
  return makeTasks(source, await openProject(dir, {}), options, {
    tell() {},
    warn() {},
    made() {},
    progress() {},
  });
}

async function taskOf(dir: string, source?: Source) {
  const { made, dropped } = await make(dir, source);
  expect(made, JSON.stringify(dropped)).toHaveLength(1);
  const frozen = await freeze(`tasks/${made[0]}`, dir);
  return { ...frozen, grade: (files: Files) => frozen.trial((work) => writeFiles(work, files)) };
}

const slug = (body: string, before = '') => `${before}export const slug = (title) => ${body};\n`;
const [OLD, RIGHT] = ['title.toLowerCase()', "title.toLowerCase().replaceAll(' ', '-')"];
const FIX = { 'src/slug.js': slug(RIGHT) };
const REQUEST =
  'Join the words of a slug with dashes\n\nA title with spaces gives an address that cannot be pasted.';
const DASHES = "test('joins words with dashes', () => assert.equal(slug('A b'), 'a-b'));\n";
const manifest = (keys: object = {}) =>
  JSON.stringify({ type: 'module', scripts: { test: 'node --test' }, ...keys });

/** A JavaScript project in whose second commit `slug` learns to put dashes in. */
function slugs({
  before = {} as Files,
  after = {} as Files,
  imports = "import test from 'node:test';\nimport { slug } from '../src/slug.js';",
  added = DASHES,
  message = REQUEST,
} = {}) {
  const tests = `import assert from 'node:assert';\n${imports}\ntest('lowers', () => assert.equal(slug('A'), 'a'));\n`;
  const dir = makeRepository({
    'package.json': manifest(),
    'src/slug.js': slug(OLD),
    'test/slug.test.js': tests,
    ...before,
  });
  commit(dir, { ...FIX, 'test/slug.test.js': tests + added, ...after }, message);
  return dir;
}

function python(before: Files, after: Files, message: string) {
  const dir = makeRepository({ '.gitignore': '.venv\n', ...before });
  commit(dir, after, message);
  addPytestEnvironment(dir);
  return dir;
}

describe('the tests meet what they meet in the checkout', () => {
  it("a build, which is made anew for each tree and never taken from the user's", async () => {
    const scripts = {
      lint: 'exit 1',
      compile: 'cp -R src/. dist',
      pretest: 'npm run lint && pnpm compile',
      test: 'node --test',
    };
    const dir = slugs({
      before: { '.gitignore': 'dist\n', 'package.json': manifest({ scripts }) },
      imports: "import test from 'node:test';\nimport { slug } from '../dist/slug.js';",
    });
    writeFiles(dir, { 'dist/slug.js': slug(RIGHT) });
    expect((await openProject(dir, {})).setup.build).toBe('npm run compile');

    writeFiles(dir, { 'tasks/setup.yaml': 'runner: node-test\ndependencies: [dist]' });
    expect((await make(dir)).errors).toEqual({ 'the fix can be read in a dependency': 'dist/slug.js' });
  });

  it("a build that objects to an old tree, and makes the tests' files all the same", async () => {
    const dir = slugs({
      before: { '.gitignore': 'dist\n' },
      imports: "import test from 'node:test';\nimport { slug } from '../dist/slug.js';",
    });
    commit(dir, { 'src/slug.js': slug(`String(${RIGHT})`), checked: '' }, 'Satisfy the checker');
    writeFiles(dir, { 'tasks/setup.yaml': 'runner: node-test\nbuild: cp -R src/. dist && test -f checked' });
    const { grade } = await taskOf(dir);
    expect([(await grade({})).passed, (await grade(FIX)).passed]).toEqual([false, true]);
  });

  it("a build that makes them only with today's configuration, and objects even then", async () => {
    const dir = slugs({
      before: { '.gitignore': 'dist\n', 'tsconfig.json': '{}' },
      imports: "import test from 'node:test';\nimport { slug } from '../dist/slug.js';",
    });
    const later = {
      'src/slug.js': slug(`String(${RIGHT})`),
      'tsconfig.json': '{ "files": [] }',
      checked: '',
    };
    commit(dir, later, 'Satisfy the checker');
    const build = 'grep -q files tsconfig.json && cp -R src/. dist && test -f checked';
    writeFiles(dir, { 'tasks/setup.yaml': `runner: node-test\nbuild: ${build}` });
    const { grade } = await taskOf(dir);
    expect([(await grade({})).passed, (await grade(FIX)).passed]).toEqual([false, true]);
  });

  it('an ignored folder to write to, with none of its contents', async () => {
    const dir = slugs({
      before: { '.gitignore': 'var\n' },
      imports: `import fs from 'node:fs';\nimport test from 'node:test';\nimport { slug } from '../src/slug.js';
fs.writeFileSync('var/cache/seen', '');`,
    });
    writeFiles(dir, { 'var/cache/old': '', 'var/customers/acme': '' });
    const { grade, shell } = await taskOf(dir);
    expect(await grade(FIX)).toMatchObject({ passed: true });
    expect((await shell('find var')).stdout).toBe('var\nvar/cache\n');
  });

  it('an empty folder that git does not ignore, in which a fix may lie', async () => {
    const dir = slugs();
    writeFiles(dir, { 'tasks/setup.yaml': 'runner: node-test\nempty_folders: [src/text]' });
    const moved = { 'src/text/slug.js': slug(RIGHT), 'src/slug.js': "export * from './text/slug.js';" };
    expect(await (await taskOf(dir)).grade(moved)).toMatchObject({ passed: true });
  });

  it.each([
    ['pyproject.toml', '[tool.pytest.ini_options]\ntestpaths = [\n  "tests/", # not e2e\n]'],
    ['pytest.ini', '[pytest]\ntestpaths =\n    tests\naddopts = -q'],
  ])('only the tests that %s names', async (file, text) => {
    const dir = makeRepository({
      [file]: text,
      'tests/test_a.py': 'def test_a(): pass',
      'e2e/test_b.py': '',
    });
    expect((await openProject(dir, {})).layout.tests).toEqual(['tests/test_a.py']);
  });
});

describe('what the trial changed is what is graded', () => {
  let made: ReturnType<typeof taskOf> | undefined;
  const task = () => (made ??= taskOf(slugs()));
  const DASH = "export const dash = (text) => text.replaceAll(' ', '-');\n";
  const using = (from: string) => ({
    'src/slug.js': slug(`dash(${OLD})`, `import { dash } from '${from}';\n`),
  });

  it.each<[string, Files]>([
    [
      'a key of package.json',
      {
        'package.json': manifest({ imports: { '#dash': './src/dash.js' } }),
        'src/dash.js': DASH,
        ...using('#dash'),
      },
    ],
    ['a module that is named like a test', { 'src/dash_test.js': DASH, ...using('./dash_test.js') }],
    [
      'a program',
      {
        'bin/dash.orig': '#!/bin/sh\nprintf %s "$1" | tr \' \' -\n',
        'src/slug.js': slug(
          `String(execFileSync('bin/dash.orig', [${OLD}]))`,
          "import { execFileSync } from 'node:child_process';\n",
        ),
      },
    ],
  ])('%s', async (_, files) => {
    expect(await (await task()).grade(files)).toMatchObject({ passed: true, reason: null });
  });

  it('a link inside the tree', async () => {
    const grade = await (
      await task()
    ).trial((dir) => {
      writeFiles(dir, { 'lib/dash.js': DASH, ...using('./dash.js') });
      symlinkSync('../lib/dash.js', join(dir, 'src/dash.js'));
    });
    expect(grade).toMatchObject({
      passed: true,
      diff: expect.stringContaining('"src/dash.js" is now a link'),
    });
  });

  it('a rejection that nothing handles', async () => {
    const { reason } = await (
      await task()
    ).grade({ 'src/slug.js': slug(`(setTimeout(() => Promise.reject(new Error('late'))), ${RIGHT})`) });
    expect(reason).toBe('1 test failed: (outside any test).');
  });
});

describe('nothing that a trial can read holds the answer', () => {
  const copies = (source: string) => ({
    'registry.json': JSON.stringify({ content: source }),
    'docs/tour.ipynb': JSON.stringify({ cells: [{ source: [source] }] }),
  });

  it("not a commit's notebook or data file", async () => {
    const { shell } = await taskOf(slugs({ before: copies(slug(OLD)), after: copies(slug(RIGHT)) }));
    expect((await shell('git grep -l toLowerCase; git grep -l replaceAll')).stdout).toBe(
      'docs/tour.ipynb\nregistry.json\nsrc/slug.js\n',
    );
  });

  it('not committed build output, a linked worktree or another clone', async () => {
    const dir = makeRepository({
      'package.json': manifest(),
      'src/area.js': 'export function area(width, height) {\n  return width * height;\n}\n',
      'dist/bundle.min.js': 'export function area(a,b){return a*b}',
      'dist/other.js': 'export const other = 1;',
      'area.test.js': `import assert from 'node:assert';\nimport test from 'node:test';\nimport { area } from './src/area.js';
test('small', () => assert.equal(area(2, 3), 6));\ntest('large', () => assert.equal(area(20, 30), 600));\n`,
    });
    const [worktree, clone] = [join(makeFolder(), 'worktree'), join(makeFolder(), 'clone')];
    git(dir, 'worktree', 'add', '--quiet', '--detach', worktree);
    git(dir, 'clone', '--quiet', '.', clone);
    const { shell } = await taskOf(dir, mutants('1', 1));
    const copy = `cat dist/*; cp ${worktree}/src/area.js src/ || cp ${clone}/src/area.js src/`;
    expect(await shell(copy)).toMatchObject({ passed: false, stdout: 'export const other = 1;', diff: '' });
  });

  it('nor are all the rows of a table of cases in view', async () => {
    const added = `const CASES = [\n  ['A b', 'a-b'],\n  ['C d', 'c-d'],\n  ['E', 'e'],\n];
for (const [title, expected] of CASES) test(\`turns \${title}\`, () => assert.equal(slug(title), expected));\n`;
    const { task, grade } = await taskOf(slugs({ added, message: 'wip' }));
    expect(task.prompt.match(/turns .*/g)).toEqual(['turns A b']);
    const { reason } = await grade({ 'src/slug.js': slug(`title === 'A b' ? 'a-b' : ${OLD}`) });
    expect(reason).toBe('1 test failed: test/slug.test.js::turns C d.');
  });

  it('and a task whose only failing test is in view is not made', async () => {
    const { made, dropped } = await make(slugs({ message: 'wip' }));
    expect({ made, dropped: Object.keys(dropped) }).toEqual({
      made: [],
      dropped: [expect.stringContaining('no failing test can be hidden')],
    });
  });
});

describe('the prompt and the tests agree', () => {
  it("a changeset gives the request, and a squash's commits do not", async () => {
    const { task, shell } = await taskOf(
      slugs({
        after: {
          '.changeset/calm-owls.md':
            "---\n'slugs': patch\n---\n\nThe words of a slug are joined with dashes.\n",
        },
        message: 'Fix (#12)\n\n* first attempt\n\nIt used underscores.\n\n* address review',
      }),
    );
    expect(task.prompt.split('\n\n---\n')[0]).toBe('Fix\n\nThe words of a slug are joined with dashes.');
    expect((await shell('ls -A')).stdout).not.toContain('.changeset');
  });

  it('a second bug that the message never mentions need not be mended', async () => {
    const count = (body: string) => `export const count = (items) => ${body};\n`;
    const { grade } = await taskOf(
      slugs({
        before: { 'src/slug.js': slug(OLD) + count('items.length') },
        after: { 'src/slug.js': slug(RIGHT) + count('items?.length ?? 0') },
        imports: "import test from 'node:test';\nimport { count, slug } from '../src/slug.js';",
        added: `${DASHES}test('nothing', () => assert.equal(count(null), 0));\ntest('many', () => assert.equal(slug('a b c'), 'a-b-c'));\n`,
      }),
    );
    expect(await grade({ 'src/slug.js': slug(RIGHT) + count('items.length') })).toMatchObject({
      passed: true,
    });
    const { reason } = await grade({ 'src/slug.js': slug(RIGHT.replace('All', '')) + count('items.length') });
    expect(reason).toBe('1 hidden test failed: test/slug.test.js::many.');
  });

  it("a test's cases that come from the source need not be the fix's own", async () => {
    const sizes = (more: string, key: string) =>
      `SIZES = {"k": 1000}\n${more}\ndef parse(text):\n    return int(text[:-1]) * SIZES[${key}]\n`;
    const tests =
      'import pytest\nfrom size import SIZES, parse\n\n@pytest.mark.parametrize("unit", SIZES)\ndef test_none(unit):\n    assert parse("0" + unit) == 0\n';
    const { grade } = await taskOf(
      python(
        { 'size.py': sizes('', 'text[-1]'), 'test_size.py': tests, 'test_again.py': tests },
        {
          'size.py': sizes('SIZES["K"] = 1000', 'text[-1]'),
          'test_size.py': `${tests}\ndef test_capital():\n    assert parse("2K") == 2000\n`,
        },
        'Accept a capital unit\n\nA size such as 2K raises an error, and should mean the same as 2k.',
      ),
    );
    expect(await grade({ 'size.py': sizes('', 'text[-1].lower()') })).toMatchObject({ passed: true });
  });
});

it('under pytest-xdist too, the same work gets the same grade and disarmed assertions are caught', async () => {
  const distinct = (body: string) => `def distinct(words):\n    return ${body}\n`;
  const seeded =
    'import sys, unittest\nfrom words import distinct\n\ndef test_order_of_sets():\n    assert not sys.flags.hash_randomization\n';
  const { grade } = await taskOf(
    python(
      {
        'pytest.ini': '[pytest]\naddopts = -p xdist.plugin -n 2\n',
        'words.py': distinct('list(words)'),
        'test_words.py': seeded,
      },
      {
        'words.py': distinct('list(dict.fromkeys(words))'),
        'test_words.py': `${seeded}\nclass Twice(unittest.TestCase):\n    def test_twice(self):\n        self.assertEqual(distinct(["a", "a"]), ["a"])\n`,
      },
      'List a repeated word once\n\nA word that is given twice should be listed only the first time.',
    ),
  );
  expect(await grade({ 'words.py': distinct('sorted(set(words))') })).toMatchObject({ passed: true });
  const disarmed = `import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n${distinct('list(words)')}`;
  expect((await grade({ 'words.py': disarmed })).reason).toMatch(/planted test passed/);
});

/** Lends a project our own copy of a runner. */
function withRunner(dir: string, runner: string, keys: object): string {
  const ours = realpathSync(join(PACKAGE_DIR, 'node_modules'));
  mkdirSync(join(dir, 'node_modules'));
  for (const name of [runner, '.bin']) symlinkSync(join(ours, name), join(dir, 'node_modules', name));
  return writeFiles(dir, { 'tasks/setup.yaml': JSON.stringify({ runner, dependencies: [ours], ...keys }) });
}

it("under vitest, a trial fails as the user's own command would, and only the files named are run", async () => {
  const dir = slugs({
    before: {
      '.gitignore': 'node_modules\n',
      'package.json': manifest({ scripts: { test: 'vitest run' } }),
      'e2e/test/slug.test.js': "throw new Error('needs a browser');",
    },
    imports: `import { afterAll, test } from 'vitest';\nimport { slug } from '../src/slug.js';
afterAll(async () => { await new Promise((done) => setTimeout(done)); assert.ok(!globalThis.leak); });`,
  });
  const { task, grade } = await taskOf(withRunner(dir, 'vitest', { tests: ['test/*'] }));
  expect(await task.prove()).toMatchObject({ failing: ['test/slug.test.js::joins words with dashes'] });
  const { failedTests } = await grade({
    'src/slug.js': slug(RIGHT, "globalThis.leak = true;\nPromise.reject(new Error('late'));\n"),
  });
  expect(failedTests.map(({ test }) => test)).toEqual([
    'test/slug.test.js::(outside any test)',
    '(outside any test)',
  ]);
});

it('under Jest with no globals, a test is planted and a hook that fails counts', async () => {
  const dir = slugs({
    before: {
      '.gitignore': 'node_modules\n',
      'package.json': manifest({ jest: { injectGlobals: false, transform: {} } }),
    },
    imports: `import { afterAll, test } from '@jest/globals';\nimport { slug } from '../src/slug.js';
afterAll(() => assert.ok(!globalThis.leak));`,
  });
  const { task, sandbox } = await taskOf(
    withRunner(dir, 'jest', { env: { NODE_OPTIONS: '--experimental-vm-modules' } }),
  );
  const checker = (await openChecker(task.dir, sandbox))!;
  const run = await checker.runAll(
    withContents(checker.start, new Map([['src/slug.js', slug(RIGHT, 'globalThis.leak = true;\n')]])),
  );
  expect([run.planted, idsWith(run, 'failed')]).toEqual([
    ['failed'],
    ['test/slug.test.js::(outside any test)'],
  ]);
});

describe('the prompt says what the hidden tests are about', () => {
  it('and what they need of another package of a monorepo', async () => {
    const head =
      "import assert from 'node:assert';\nimport test from 'node:test';\nimport * as app from './app.js';\ntest('loads', () => {});\n";
    const dir = makeRepository({
      'web/package.json': manifest(),
      'web/app.js': 'export {};\n',
      'web/app.test.js': head,
      'shared/text.mjs': 'export {};\n',
    });
    const after = {
      'web/app.js': "export * from '../shared/text.mjs';\n",
      'web/app.test.js': head + DASHES.replace('slug(', 'app.slug('),
      'shared/text.mjs': slug(RIGHT),
    };
    commit(dir, after, REQUEST);
    expect((await taskOf(dir)).task.prompt).toContain('`slug = (title)` (in shared/text.mjs)');
  });

  it('by their titles, and without their values', async () => {
    const { task } = await taskOf(slugs());
    expect(task.prompt).toMatch(/^Join the words[^]*\n- joins words with dashes\n/);
    expect(task.prompt).not.toMatch(/a-b|lowers/);
  });

  it('and shows half of them where a few words stand for many', async () => {
    const added = Array.from({ length: 9 }, (_, n) => DASHES.replace('dashes', `dashes ${n}`)).join('');
    const { task } = await taskOf(slugs({ added, message: 'Join slug words with dashes' }));
    expect(task.prompt).toMatch(
      /^These tests fail:[^]*dashes 8[^]*cannot see.*\n\n- joins words with dashes 1\n/,
    );
  });
});

it('makes a task of a new test class whose set-up needs the fix', async () => {
  const old = 'import unittest\nimport shop\n\nclass Old(unittest.TestCase):\n    def test_old(self): pass\n';
  const added = `\nclass Carts(unittest.TestCase):\n    @classmethod\n    def setUpClass(cls): cls.cart = shop.new_cart()\n    def test_empty(self): self.assertEqual(self.cart, [])\n`;
  const dir = makeRepository({ 'shop.py': '', 'test_shop.py': old });
  const fix = { 'shop.py': 'def new_cart():\n    return []\n' };
  commit(dir, { ...fix, 'test_shop.py': old + added }, 'Give each shopper an empty list as a cart');
  const { grade } = await taskOf(dir);
  expect([(await grade({})).passed, (await grade(fix)).passed]).toEqual([false, true]);
});
