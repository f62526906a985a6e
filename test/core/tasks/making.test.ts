import { expect, it } from 'vitest';
import { layoutOf } from '../../../core/tasks/making/layout.ts';
import { relatedTests } from '../../../core/tasks/making/related-tests.ts';
import { parseSetupFile, renderSetupFile } from '../../../core/tasks/making/setup-file.ts';
import { nextEffortDown } from '../../../core/tasks/making/study-file.ts';
import { nameFailures } from '../../../core/tasks/making/wording.ts';
import { editableMatcher, withoutProjectFiles } from '../../../core/tasks/paths.ts';

it('makes all of the source editable, and nothing that steers the tests', () => {
  const sources = ['app/index.ts', 'app/src/[id]/page.tsx', 'app/src/contest.ts'];
  const others = [
    'app/vitest.config.ts',
    'app/docs/a.ts',
    'app/test/helper.ts',
    'app/src/a.d.ts',
    'lib/b.ts',
  ];
  const tests = ['app/src/a.test.ts', 'app/slow/b.test.ts'];
  const layout = layoutOf([...sources, ...others, ...tests], 'app', ['**/*.test.ts', '!slow/**']);
  expect(layout).toEqual({
    sources,
    tests: [tests[0]],
    editable: ['app/*.ts', 'app/src/**/*.ts', 'app/src/**/*.tsx'],
  });
  const isEditable = editableMatcher(layout);
  expect([...sources, 'app/src/new.ts'].every(isEditable)).toBe(true);
  expect([...tests, 'app/vitest.config.ts', 'app/src/__mocks__/a.ts', 'lib/b.ts'].some(isEditable)).toBe(
    false,
  );
});

it("keeps tasks and results out of a workspace, but not a repository's own package named tasks", () => {
  const ours = [
    'tasks/setup.yaml',
    'tasks/a/task.yaml',
    'tasks/a/clean/a.py',
    'results/x',
    'other/tasks/b/task.yaml',
  ];
  expect(withoutProjectFiles([...ours, 'src/results/a.py'], '.')).toEqual(['src/results/a.py']);
  expect(
    withoutProjectFiles(['app/tasks/jobs.py', 'app/tasks/a/task.yaml', 'app/tasks/a/break.patch'], 'app'),
  ).toEqual(['app/tasks/jobs.py']);
});

it('picks the test files that are named for a source file or mention its function', () => {
  const tests = new Map(Array.from({ length: 40 }, (_, index) => [`test/a${index}.js`, 'common']));
  tests.set('test/parser.js', '').set('test/z.js', 'common splitWords()');
  const related = relatedTests(tests, 'lib/parser/index.js', ['common', 'splitWords']);
  expect(related).toHaveLength(10);
  expect(related).toEqual(expect.arrayContaining(['test/parser.js', 'test/z.js']));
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
  expect(nextEffortDown({ model: 'm', effort: 'max' })).toBe('xhigh');
  for (const effort of ['low', null] as const)
    expect(() => nextEffortDown({ model: 'm', effort })).toThrow(/--effort/);
});
