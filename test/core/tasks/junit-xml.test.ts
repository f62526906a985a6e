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
