import { expect, it } from 'vitest';
import { parseJunit } from '../../../core/tasks/junit-xml.ts';

it('reads nested suites, every outcome and escaped names', () => {
  const xml = `<?xml version="1.0"?><testsuites><testsuite name="outer"><testsuite name="inner">
    <testcase name="a &lt; b &#233;"/>
    <testcase classname="pkg.Case" name="007"><failure message="no"><![CDATA[<trace>]]></failure></testcase>
    <testcase file="t.py" classname="T" name="boom"><error/></testcase>
    <testcase name="later"><skipped/></testcase>
  </testsuite></testsuite></testsuites>`;
  expect(parseJunit(xml)).toEqual([
    { id: 'inner::a < b é', outcome: 'passed' },
    { id: 'pkg.Case::007', outcome: 'failed', detail: '<trace>\nno' },
    { id: 't.py::T::boom', outcome: 'failed', detail: '' },
    { id: 'inner::later', outcome: 'skipped' },
  ]);
});

it('reads several reports joined end to end, with many escapes', () => {
  const report = (name: string) =>
    `<?xml version="1.0"?><testsuite name="${name}">${'<testcase name="&quot;x&quot;"/>'.repeat(3000)}</testsuite>`;
  expect(parseJunit(report('a') + report('b'))).toHaveLength(6000);
});

const outcomeOf = (attributes: string, children = '') =>
  parseJunit(`<testsuite><testcase name="a" ${attributes}>${children}</testcase></testsuite>`)[0]?.outcome;

it.each([
  ['status="run" result="skipped"', 'skipped'],
  ['status="notrun" result="suppressed"', 'skipped'],
  ['status="run" result="interrupted"', 'skipped'],
  ['status="disabled"', 'skipped'],
  ['status="Pending"', 'skipped'],
  ['status="untested"', 'skipped'],
  ['executed="False"', 'skipped'],
  ['ignored="true"', 'skipped'],
  ['skipped="not on this platform"', 'skipped'],
  ['status="fail"', 'failed'],
  ['status="timedout"', 'failed'],
  ['status="run" result="completed"', 'passed'],
  ['status="PASSED" skipped="0" disabled="false"', 'passed'],
  ['status="" executed="True" result="Success"', 'passed'],
])('reads a case with %s and no child as %s', (attributes, outcome) => {
  expect(outcomeOf(attributes)).toBe(outcome);
});

it.each([
  ['<todo/>', 'skipped'],
  ['<disabled/>', 'skipped'],
  ['<skipped type="todo"/>', 'skipped'],
  ['<failure/><rerunFailure/>', 'failed'],
  ['<flakyFailure/><system-out>skipped</system-out>', 'passed'],
])('reads a case that holds %s as %s', (children, outcome) => {
  expect(outcomeOf('status="run"', children)).toBe(outcome);
});

it('reads cases that have no name', () => {
  const xml = '<testsuite name="s"><testcase/><testcase classname="C"><failure/></testcase></testsuite>';
  expect(parseJunit(xml)).toMatchObject([
    { id: 's::unnamed', outcome: 'passed' },
    { id: 'C::unnamed', outcome: 'failed' },
  ]);
});
