import { expect, it } from 'vitest';
import { standardOf, type Standard } from '../../../core/tasks/judge.ts';
import type { Outcome, SuiteRun } from '../../../core/tasks/outcomes.ts';
import type { Checker } from '../../../host/tasks/checker.ts';
import { gradeEdits } from '../../../host/tasks/grading.ts';
import type { Tree } from '../../../host/tasks/tree.ts';
import { makeFolder } from '../../support/folders.ts';

const runOf = (outcomes: Record<string, Outcome>, rest: Partial<SuiteRun> = {}): SuiteRun => ({
  outcomes: new Map(Object.entries(outcomes)),
  planted: [],
  exitCode: 0,
  limitReached: null,
  output: '',
  seconds: 1,
  ...rest,
});
const PASS = runOf({ a: 'passed' });
const FAIL = runOf({ a: 'failed' });
const TIMEOUT = runOf({}, { limitReached: 'time', exitCode: null });
const DISK_FULL = runOf({ a: 'failed' }, { output: 'OSError: [Errno 28] No space left on device' });

/** Grades on a machine where the repair and the control end in these ways, in turn. The last way repeats. */
async function grade(repairs: SuiteRun[], controls = [PASS], standard: Standard = standardOf(PASS, [])) {
  const clean: Tree = { files: new Map(), read: () => [] };
  const limits: number[] = [];
  const runAll: Checker['runAll'] = async (tree, _, seconds = 60) => {
    if (tree !== clean) limits.push(seconds);
    const runs = tree === clean ? controls : repairs;
    return runs.length > 1 ? runs.shift()! : runs[0]!;
  };
  const spec = { runner: 'junit', timeout_seconds: 60 };
  const checker = { name: 'one', spec, clean, broken: clean, hiddenTests: [], runAll } as unknown as Checker;
  const edits = { format: 1, written: [], deleted: [], tests_changed: [], refused: [], ignored: [] };
  const editsDir = makeFolder({ 'edits.json': JSON.stringify(edits) });
  return { ...(await gradeEdits(checker, { standard, failing: [] }, editsDir)), limits };
}

it.each([
  ['a load spike', TIMEOUT],
  ["a test's own time limit", runOf({ a: 'failed' }, { output: 'Error: Test timed out in 5000ms.' })],
  ['a full disk', DISK_FULL],
  ['a kill', runOf({}, { exitCode: 137 })],
  ["the kill of one file's process", runOf({ 'a.test.js': 'failed' })],
])('grades again after %s, and fails a repair that does the same again', async (_, run) => {
  expect(await grade([run, PASS])).toMatchObject({ passed: true });
  expect(await grade([run])).toMatchObject({ passed: false, limits: [60, 60] });
});

it('gives a plain failure no second try', async () => {
  expect(await grade([FAIL, PASS])).toMatchObject({ passed: false, limits: [60] });
});

it('waits out a fault that hits the control too', async () => {
  expect(await grade([FAIL, PASS], [TIMEOUT, DISK_FULL, PASS])).toMatchObject({ passed: true });
});

it('allows more time while the control is slow as well', async () => {
  expect(await grade([TIMEOUT, PASS], [{ ...PASS, seconds: 50 }])).toMatchObject({ limits: [60, 150] });
});

it('gives no grade while the fault lasts, or when it comes back', async () => {
  await expect(grade([DISK_FULL], [DISK_FULL])).rejects.toThrow(/Free some space/);
  await expect(grade([TIMEOUT], [PASS, TIMEOUT, PASS])).rejects.toThrow(/less busy/);
});

it('excuses a test that the control skips only under a proof that took it for a pass', async () => {
  const run = runOf({ a: 'passed', b: 'skipped' });
  const older = { passing: ['a', 'b'], planted_failures: 0 };
  expect(await grade([run], [run], older)).toMatchObject({ passed: true });
  expect(await grade([run], [runOf({ a: 'passed', b: 'passed' })], older)).toMatchObject({ passed: false });
  await expect(grade([run], [run], { ...older, only_tests_that_ran: true })).rejects.toThrow(
    /no longer passes/,
  );
});
