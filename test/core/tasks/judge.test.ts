import { expect, it } from 'vitest';
import { controlFault, standardOf, whyItFails } from '../../../core/tasks/judge.ts';
import { parseJunit } from '../../../core/tasks/junit-xml.ts';
import { isNamedBy, sortCases, type SuiteRun } from '../../../core/tasks/outcomes.ts';

const runOf = (cases: string): SuiteRun => ({
  ...sortCases(parseJunit(`<testsuite name="s">${cases}</testsuite>`), 'plant', '/work'),
  exitCode: 0,
  limitReached: null,
  output: '',
  seconds: 1,
});

it.each([
  ['t.py::test_any[3f-a]', 'test_any', true],
  ['t.py::Case::test_any[a::b[0] c]', 'Case.test_any', true],
  ['[id]/t.py::test_any[1] (2)', '[id]/t.py::test_any', true],
  ['pkg.Case::adds(int)[1]', 'adds', true],
  ['t.js::stops at the top (2)', 'stops at the top', true],
  ['t.py::test_any[1]', 'test_any[1]', true],
  ['t.py::test_any[2]', 'test_any[1]', false],
  ['t.py::test_anything[1]', 'test_any', false],
  ['t.js::parses [a]', 'parses', false],
  ['t.js::parses (twice)', 'parses', false],
])('%s is named by %s: %s', (id, name, expected) => {
  expect(isNamedBy(id, name)).toBe(expected);
});

it('ignores every attempt at an ignored test', () => {
  const control = runOf(
    '<testcase name="a"/><testcase name="race"><failure/></testcase><testcase name="race"/>',
  );
  expect(controlFault(control, ['race'], ['a'])).toBeUndefined();
  const trial = runOf('<testcase name="a"/><testcase name="race"/>');
  expect(whyItFails(trial, standardOf(control, ['race']), [])).toBeNull();
});

it('still counts the one case of an ignored name that the break is to fail', () => {
  const control = runOf('<testcase name="twin"><failure/></testcase><testcase name="twin"/>');
  expect(standardOf(control, ['s::twin'], ['s::twin (2)']).passing).toEqual(['s::twin (2)']);
});
