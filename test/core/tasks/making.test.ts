import { expect, it } from 'vitest';
import {
  asksForPackage,
  faultOfSubject,
  isGenerated,
  spreadOut,
  type Traits,
} from '../../../core/tasks/making/choice.ts';
import { nameFailures } from '../../../core/tasks/making/prompts.ts';
import {
  describesChange,
  entryOf,
  requestOfMessage,
  seemsToHoldSecret,
} from '../../../core/tasks/making/request.ts';
import { parseSetupFile, renderSetupFile } from '../../../core/tasks/making/setup-file.ts';
import { firstCandidate } from '../../../core/tasks/making/study-file.ts';
import { layoutOf, sourceMatcher } from '../../../core/tasks/paths.ts';
import { testsLikelyToNotice } from '../../../core/tasks/related-tests.ts';

it('takes for source nothing that steers the tests', () => {
  const sources = ['app/index.ts', 'app/src/[id]/page.tsx', 'app/src/contest.ts'];
  const others = [
    'app/vitest.config.ts',
    'app/src/test-utils.ts',
    'app/docs/a.ts',
    'app/test/helper.ts',
    'app/src/a.d.ts',
    'lib/b.ts',
  ];
  const tests = ['app/src/a.test.ts', 'app/slow/b.test.ts'];
  const layout = layoutOf([...sources, ...others, ...tests], 'app', ['**/*.test.ts', '!slow/**']);
  expect(layout).toEqual({ sources, tests: [tests[0]] });
});

it('picks the test files that are named for a source file or mention its function', () => {
  const tests = new Map(Array.from({ length: 40 }, (_, index) => [`test/a${index}.js`, 'common']));
  tests.set('test/parser.js', '').set('test/z.js', 'common splitWords()');
  const related = testsLikelyToNotice(tests, 'lib/parser/index.js', ['common', 'splitWords']);
  expect(related).toEqual(['test/parser.js', 'test/z.js']);
});

it('names a whole file only when none of its many tests is spared', () => {
  const ids = Array.from({ length: 20 }, (_, index) => `a.py::t${index}`);
  expect(nameFailures(ids, [...ids, 'b.py::t'])).toEqual(['a.py']);
  expect(nameFailures(ids.slice(1), ids)).toHaveLength(19);
});

it('reads back the setup file that it writes', () => {
  const setup = {
    format: 1 as const,
    runner: 'junit' as const,
    command: 'a: "$@" # >"$JUNIT_XML"',
    dependencies: ['~/go'],
  };
  expect(parseSetupFile(renderSetupFile(setup, ['**/*.js', '!x']), 'setup.yaml')).toEqual({
    ...setup,
    tests: ['**/*.js', '!x'],
  });
});

it('says what to do when there is no lower effort', () => {
  expect(firstCandidate({ model: 'm', effort: 'max' }).effort).toBe('xhigh');
  for (const effort of ['low', null] as const)
    expect(() => firstCandidate({ model: 'm', effort })).toThrow(/--effort/);
});

it.each([
  ['fix: allow hex input in UintSlice', true],
  ['Fix Jaro and Jaro-Winkler when the length is one', true],
  ['修复购物车数量为零时的崩溃', true],
  ['fix: fix isDayjs check logic (#2383)', false],
  ['fix: enhance req.acceptsCharsets method\n\nCo-authored-by: Some Body <some@body.example>', false],
  ['sec: security patch for CVE-2024-51999', false],
  ['wip', false],
])('knows whether %j describes a change', (message, expected) => {
  expect(describesChange(message)).toBe(expected);
});

it("makes a request of a commit's message and changelog, less trailers, links and what quotes the fix", () => {
  const message =
    'Ship for free from 50 upwards (#12)\n\nIt is now total >= 50.\n\nCloses #3.\nSigned-off-by: A <a@b.example>\n';
  const changelog = entryOf(['## Unreleased', '- An order of exactly 50 ships for free.']);
  expect(requestOfMessage(message, changelog, (text) => text.includes('>='))?.text).toBe(
    'Ship for free from 50 upwards\n\n- An order of exactly 50 ships for free.',
  );
  expect(
    requestOfMessage('Compare totals with >= in shipping', [], (text) => text.includes('>=')),
  ).toBeUndefined();
});

it('sees what may be a secret, and leaves ordinary requests alone', () => {
  const secrets = [
    `use sk-${'ant-api03-'.repeat(3)} for it`,
    `ghp_${'a1'.repeat(18)}`,
    'connect to postgres://shop:hunter2@db/shop',
    'DB_PASSWORD=hunter22',
    'redis://:hunter22@host',
    'DB_PASS=hunter22',
    'DB_PASSWORD=correcthorse',
    'curl -u admin:hunter22',
    'log in with --password hunter22',
    `Authorization: Token ${'0f'.repeat(20)}`,
    'the api key is "opensesame"',
    `send ${'aB3'.repeat(10)} in the header`,
    '0f'.repeat(16),
  ];
  expect(secrets.filter((text) => !seemsToHoldSecret(text))).toEqual([]);
  const ordinary = [
    'Refuse a login when the password is missing, or the token is expired',
    `Undo what ${'0f'.repeat(20)} did to src/components/Checkout2/AddressForm3.tsx`,
    'Add a --password option, read DB_PASSWORD, and honour BYPASS=always',
    'Run docker with -u 1000:1000, and send Authorization: Token headers',
    'Rename parseAuthorizationHeaderValue, and accept Bearer authentication',
  ];
  expect(ordinary.filter(seemsToHoldSecret)).toEqual([]);
});

it('passes over dependency bumps, formatting and generated files', () => {
  for (const subject of [
    'feat(deps)!: router@^2.0.0',
    'Upgrade `content-disposition`',
    'format code with gofumpt',
  ])
    expect(faultOfSubject(subject)).toBeDefined();
  expect(faultOfSubject('fix: preserve unsupported year tokens in format')).toBeUndefined();
  for (const line of [
    '    "fresh": "^2.0.0",',
    '\tgolang.org/x/text v0.3.0',
    'rand = "0.8"',
    '  "attrs>=23.1",',
  ])
    expect(asksForPackage([line])).toBe(true);
  expect(asksForPackage(['  "version": "1.2.0",', 'version = "0.3.0"', '  "test": "mocha",'])).toBe(false);
  expect(isGenerated('a.go', '// Code generated by stringer. DO NOT EDIT.')).toBe(true);
});

it('tries tasks made earlier first, then typed requests, and spreads the rest over files and authors', () => {
  const commit = (name: string, path: string, traits: Partial<Traits> = {}) =>
    ({
      name,
      paths: [path],
      author: 'ann',
      lines: 5,
      prompt: 'message',
      isMade: false,
      ...traits,
    }) satisfies Traits & { name: string };
  const commits = [
    commit('vague', 'z.py', { prompt: 'tests' }),
    commit('newest', 'a.py'),
    commit('same file', 'a.py'),
    commit('other file', 'b.py'),
    commit('other author', 'c.py', { author: 'bo' }),
    commit('typed', 'd.py', { prompt: 'session', author: 'bo' }),
    commit('made', 'e.py', { prompt: 'tests', isMade: true, author: 'cy' }),
  ];
  expect([...spreadOut(commits)].map(({ name }) => name)).toEqual([
    'made',
    'typed',
    'newest',
    'other file',
    'other author',
    'same file',
    'vague',
  ]);
});

it('grades source whatever its name, and no expected output or helper', () => {
  const support = [
    'src/snapshots/x.snap',
    'src/expected/x.txt',
    'fixtures/a.json',
    'src/__fixtures__/a.ts',
    'golden/a.txt',
    'internal/testutil/a.go',
    'src/test-utils.ts',
    'app.config.ts',
    'config/unit.config.ts',
    'spec/helper.js',
    'spec/a.spec.js',
  ];
  const sources = ['src/snapshots/store.ts', 'src/fixtures/league.ts'];
  const added = ['src/retry.config.ts', 'src/spec/parser.ts', 'src/golden/ratio.ts'];
  const spec = {
    directory: '.',
    options: ['--config=config/unit.config.ts'],
    tests: [],
    hidden: [],
    editable: [],
  };
  const isGraded = sourceMatcher(
    spec,
    ['**/*.spec.js'],
    ['package.json', ...support, ...sources],
    ['src/fixtures/league.ts'],
  );
  expect([...support, ...sources, ...added].filter(isGraded)).toEqual([...sources, ...added]);
});
