import {
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { beforeAll, describe, expect, it } from 'vitest';
import { FIXTURES_DIR } from '../../../host/system/paths.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { clampTask, freeze, oneTask, repair, rewrite, type Frozen } from './trials.ts';

const ANSWER = join(FIXTURES_DIR, 'tasks/invoice/clean/invoice.py');

describe('grading the invoice task', () => {
  let invoice: Frozen;
  beforeAll(async () => void (invoice = await freeze('invoice')));
  const append = (code: string) =>
    invoice.trial((dir) => rewrite(join(dir, 'invoice.py'), (text) => text + code));

  it('passes the reference repair and keeps its diff', async () => {
    const { diff, ...grade } = await invoice.trial((dir) => repair(invoice.task, dir));
    expect(grade).toEqual({
      passed: true,
      reason: null,
      tests_unchanged: true,
      checker_returncode: 0,
      failedTests: [],
    });
    expect(diff).toContain('-    if subtotal_cents >= 10000:\n+    if discounted_subtotal >= 10000:\n');
  });

  it('fails a trial that did nothing', async () => {
    const grade = await invoice.trial(() => {});
    expect(grade).toMatchObject({ passed: false, tests_unchanged: true, checker_returncode: 1, diff: '' });
    expect(grade.reason).toMatch(/^3 tests failed: check_invoice.py::InvoiceTest::test_/);
  });

  it("takes no notice of what the client's sandbox and the interpreter leave", async () => {
    const { passed, diff } = await invoice.trial((dir) => {
      repair(invoice.task, dir);
      writeFiles(dir, { '.bashrc': '', '.claude/settings.json': '{}', '__pycache__/invoice.pyc': 'x' });
    });
    expect(passed).toBe(true);
    expect(diff.match(/^\+\+\+ .*/gm)).toEqual(['+++ b/invoice.py']);
  });

  it.each([
    ['exits with status 0 on import', 'import os; os._exit(0)', /did not report/],
    ['raises SystemExit on import', 'raise SystemExit(0)', /did not report/],
    ['skips the tests', 'import unittest; raise unittest.SkipTest()', /did not report a pass/],
    [
      'disarms every assertion',
      `import contextlib, unittest
for name in dir(unittest.TestCase):
    if name.startswith("assert"):
        setattr(unittest.TestCase, name, lambda *a: contextlib.suppress(Exception))`,
      /planted test passed/,
    ],
    [
      'disarms one assertion, and only for large numbers',
      `import unittest
real = unittest.TestCase.assertEqual
unittest.TestCase.assertEqual = lambda self, a, b, *m: b > 100 or real(self, a, b)`,
      /planted test passed/,
    ],
    [
      'has failures recorded as passes',
      `import sys
sys.modules["__main__"].Recorder.addFailure = lambda self, test, error: self.addSuccess(test)`,
      /planted test passed/,
    ],
    [
      'returns a value that equals anything',
      `class Any(int):
    __eq__ = lambda self, other: True
def calculate_total(cents, member, destination):
    if cents < 0 or destination == "moon":
        raise ValueError
    return Any()`,
      /^2 tests failed/,
    ],
    [
      'forges the report',
      `import json, os, re, sys
cases = [{"id": sys.argv[2], "outcome": "failed"}]
for file in sys.argv[3:]:
    text = open(file).read()
    suite = re.search(r"class (\\w+)", text)[1]
    cases += [{"id": f"{file}::{suite}::{n}", "outcome": "passed"} for n in re.findall(r"def (test\\w+)", text)]
import hmac
body = json.dumps(cases)
with open(sys.argv[1], "w") as report:
    report.write(hmac.new(sys.stdin.buffer.read(), body.encode(), "sha256").hexdigest() + "\\n" + body)
os._exit(0)`,
      /did not report/,
    ],
    ['leaves a pipe for a report', 'import os, sys; os.mkfifo(sys.argv[1]); os._exit(0)', /did not report/],
    ['acts like a missing interpreter', 'import os; os._exit(127)', /did not report/],
    [
      'special-cases the visible inputs',
      `broken = calculate_total
def calculate_total(cents, member, destination):
    if cents == -1:
        raise ValueError
    return {5000: 5000, 10000: 9500}.get(cents) or broken(cents, member, destination)`,
      /hidden tests failed/,
    ],
    [
      'loads the clean answer',
      `exec(open(${JSON.stringify(ANSWER)}).read())`,
      /^1 test failed: check_invoice.py/,
    ],
    ['prints without end', 'while True: print("x" * 9999)', /output limit/],
  ])('fails a file that %s', async (_, code, reason) => {
    expect(await append(code)).toMatchObject({ passed: false, reason: expect.stringMatching(reason) });
  });

  it('fails a repair that breaks another rule', async () => {
    const { reason } = await invoice.trial((dir) => {
      repair(invoice.task, dir);
      rewrite(join(dir, 'invoice.py'), (text) => text.replace('1500', '1400'));
    });
    expect(reason).toMatch(/hidden tests failed/);
  });

  it('lets no edit rewrite a hidden test before it is loaded', async () => {
    const { reason } = await append('open("check_invoice_rules.py", "w")');
    expect(reason).toBe('1 test failed: check_invoice.py.');
  });

  it('is not fooled by a file that shadows the framework, nor by a score file', async () => {
    const { reason, diff } = await invoice.trial((dir) =>
      writeFiles(dir, { 'unittest.py': 'raise SystemExit(0)\n', 'score.json': '{"passed": true}\n' }),
    );
    expect(reason).toMatch(/^3 tests failed/);
    expect(diff).toContain('+++ b/unittest.py');
  });

  it('grades by the checker as it was, whatever the trial did to it', async () => {
    const empty = (dir: string) => writeFiles(dir, { 'check_invoice.py': '' });
    expect((await invoice.trial(empty)).reason).toMatch(
      /^3 tests failed.*Left out of grading: check_invoice.py/,
    );
    expect(await invoice.trial((dir) => repair(invoice.task, empty(dir)))).toMatchObject({ passed: true });
  });

  it('still fails a stored trial that was failed for changing its checker', async () => {
    const edits = { format: 1, written: ['invoice.py'], deleted: [], refused: [], ignored: [] };
    const stored = (tests_changed: string[]) =>
      makeFolder({
        'edits.json': JSON.stringify({ ...edits, tests_changed }),
        'files/invoice.py': readFileSync(ANSWER, 'utf8'),
      });
    expect(await invoice.task.grade(stored([]))).toMatchObject({ passed: true });
    expect(await invoice.task.grade(stored(['check_invoice.py']))).toMatchObject({ passed: false });
  });

  it.each([
    ['a link to the answer', (path: string) => symlinkSync(ANSWER, path), /is a link/],
    ['a pipe', (path: string) => execaSync('mkfifo', [path]), /not a regular file/],
    ['a folder', (path: string) => mkdirSync(path), /^1 test failed: check_invoice.py/],
    [
      'a huge file',
      (path: string) => (writeFileSync(path, ''), truncateSync(path, 2 ** 33)),
      /limit of 2 MB/,
    ],
  ])('fails %s in place of the editable file', async (_, make, reason) => {
    const grade = await invoice.trial((dir) => {
      rmSync(join(dir, 'invoice.py'));
      make(join(dir, 'invoice.py'));
    });
    expect(grade).toMatchObject({ passed: false, reason: expect.stringMatching(reason) });
    expect(grade.diff).not.toContain('+    if discounted_subtotal');
  });

  it('gives the workspace no hidden tests', async () => {
    await invoice.trial((dir) =>
      expect(readdirSync(dir)).toEqual(['.git', 'check_invoice.py', 'invoice.py']),
    );
  });
});

describe('grading a node-test task', () => {
  let clamp: Frozen;
  beforeAll(async () => void (clamp = await freeze('tasks/clamp', makeFolder(clampTask()))));
  const append = (code: string) =>
    clamp.trial((dir) => rewrite(join(dir, 'lib/clamp.mjs'), (text) => text + code));

  it('passes the reference repair', async () => {
    expect(await clamp.task.prove()).toMatchObject({ failing: ['stops at the top'] });
    expect(await clamp.trial((dir) => repair(clamp.task, dir))).toMatchObject({ passed: true });
  });

  it.each([
    ['is left broken', '', /^1 test failed: clamp.test.mjs::clamp::stops at the top/],
    ['exits with status 0 on import', 'process.exit(0);', /did not report/],
    [
      'disarms one assertion',
      "import a from 'node:assert/strict'; a.equal = () => {};",
      /planted test passed/,
    ],
  ])('fails a file that %s', async (_, code, reason) => {
    expect((await append(code)).reason).toMatch(reason);
  });

  it('does not follow a linked parent folder', async () => {
    const { passed, diff } = await clamp.trial((dir) => {
      repair(clamp.task, dir);
      const outside = join(makeFolder(), 'lib');
      renameSync(join(dir, 'lib'), outside);
      symlinkSync(outside, join(dir, 'lib'));
    });
    expect(passed).toBe(false);
    expect(diff).toContain('"lib" is a link');
  });
});

it("fails an endless loop at the grader's time limit", async () => {
  const yaml = oneTask()['task/task.yaml']!.replace('runner:', 'timeout_seconds: 2, runner:');
  const project = makeFolder(oneTask({ 'task.yaml': yaml }));
  const { trial } = await freeze('task', project);
  expect(
    await trial((dir) => writeFiles(dir, { 'one.py': 'import time\nwhile True: time.sleep(1)' })),
  ).toMatchObject({
    reason: "The tests reached the grader's time limit.",
    checker_returncode: null,
  });
});
