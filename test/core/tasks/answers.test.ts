import { expect, it } from 'vitest';
import { answerFinder } from '../../../core/tasks/answers.ts';
import { withTestSettingsOf } from '../../../core/tasks/manifests.ts';

const source = (test: string) =>
  `export function isEarly(event, limit) {\n  const { start } = event;\n  return ${test};\n}\n`;
const fix = {
  path: 'src/early.ts',
  oldText: source('start < limit'),
  text: source('start <= limit && event.kind !== "draft"'),
};

it.each([
  ['data.json', JSON.stringify(JSON.stringify(fix.text))],
  ['data.json', JSON.stringify(fix.text).replaceAll('<', '\\u003c')],
  [
    'docs/api.html',
    fix.text
      .replaceAll('&', '&amp;')
      .replaceAll('<', '&lt;')
      .replace('limit &', '<span class="k">limit</span> &'),
  ],
  ['notes.md', `See ${encodeURIComponent(fix.text)}`],
  ['dist/a.js', `//# sourceMappingURL=data:application/json;base64,${btoa(JSON.stringify([fix.text]))}`],
  ['packages/old/early.ts', fix.text],
])('finds the fix in %s (%#)', (path, text) => {
  expect(answerFinder([fix], false)(path, text)).toBe(true);
});

it('takes compiled code for the answer only if it was built after the fix', () => {
  const compiled = 'exports.isEarly=function(e,t){return e.start<=t}';
  for (const path of ['dist/index.js', 'lib/early.js'])
    expect([true, false].map((after) => answerFinder([fix], after)(path, compiled))).toEqual([true, false]);
});

it.each([
  ['src/late.ts', fix.text],
  ['docs/early.md', fix.oldText],
  ['static/chart.min.js', 'var start=1'],
])('leaves %s in view', (path, text) => {
  expect(answerFinder([fix], true)(path, text)).toBe(false);
});

it.each([
  [
    'package.json',
    '{"bin":"a","jest":{"testMatch":[]}}',
    '{"mocha":{}}',
    '{\n  "bin": "a",\n  "mocha": {}\n}',
  ],
  ['package.json', '{ "bin": "a" }', '{}', '{ "bin": "a" }'],
  [
    'pyproject.toml',
    '[tool.pytest.ini_options]\naddopts = "-k x"\n[project]\nb = 2',
    '[project]\n[tool.pytest]\na = 1',
    '\n[project]\nb = 2\n[tool.pytest]\na = 1\n',
  ],
  ['Cargo.toml', '[features]\nx = []\n[[test]]\nharness = false', '[package]', '[features]\nx = []\n\n\n'],
  ['go.mod', 'go 1.23\nreplace assert => ./fake', 'go 1.20', 'go 1.23\n\n\n'],
])('puts back only the test settings of %s (%#)', (path, edited, clean, graded) => {
  expect(withTestSettingsOf(path, edited, clean)).toBe(graded);
});

it('finds a transpiled copy of a JavaScript file, and takes no stranger of a common name for one', () => {
  const transpiled = `function isEarly(e, limit) {\n  var start = e.start;\n  return start <= limit && event.kind !== 'draft';\n}`;
  expect(answerFinder([{ ...fix, path: 'src/early.js' }], true)('lib/early.js', transpiled)).toBe(true);
  const ofIndex = answerFinder([{ ...fix, path: 'src/early/index.ts' }], true);
  expect(ofIndex('server/index.js', 'listen(80);')).toBe(false);
  expect(ofIndex('lib/early/index.js', 'module.exports=(e,t)=>e.start<=t')).toBe(true);
});
