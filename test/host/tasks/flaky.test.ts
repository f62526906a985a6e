import { expect, it } from 'vitest';
import { seededRandom } from '../../../core/random.ts';
import { standardOf } from '../../../core/tasks/judge.ts';
import type { Outcome, SuiteRun } from '../../../core/tasks/outcomes.ts';
import type { Checker } from '../../../host/tasks/checker.ts';
import { gradeEdits } from '../../../host/tasks/grading.ts';
import { EMPTY_TREE, withContents } from '../../../host/tasks/tree.ts';
import { makeFolder } from '../../support/folders.ts';

const proofsDir = makeFolder();
const noEdits = makeFolder({
  'edits.json': JSON.stringify({ format: 1, written: [], deleted: [], refused: [], ignored: [] }),
});
const FILES = ['test_a.py', 'test_b.py', 'test_own.py'];
const [A, B, OWN] = ['test_a.py::a', 'test_b.py::b', 'test_own.py::fixed'];

/** What differs from a pass in the nth run of a tree. */
type Machine = (run: number, files: string[]) => Record<string, Outcome | 'absent'>;
const steady: Machine = () => ({});

function runOf(files: string[], changes: ReturnType<Machine>): SuiteRun {
  const all: ReturnType<Machine> = { [A]: 'passed', [B]: 'passed', [OWN]: 'passed', ...changes };
  const outcomes = new Map<string, Outcome>();
  for (const [id, outcome] of Object.entries(all))
    if (outcome !== 'absent' && files.some((file) => id.startsWith(file))) outcomes.set(id, outcome);
  return { outcomes, planted: ['failed'], exitCode: 1, limitReached: null, output: '', seconds: 1 };
}

async function grade(trial: Machine, control = steady) {
  const clean = withContents(EMPTY_TREE, new Map(FILES.map((file) => [file, ''])));
  const runs = { trial: 0, control: 0 };
  const runFiles: Checker['runFiles'] = async (files, tree) =>
    runOf(files, tree === clean ? control(runs.control++, files) : trial(runs.trial++, files));
  const spec = {
    runner: 'pytest',
    directory: '.',
    other_tests: 'all',
    ignore: [],
    timeout_seconds: 60,
  };
  const checker = {
    name: 'one',
    spec,
    clean,
    start: EMPTY_TREE,
    ownTests: ['test_own.py'],
    hiddenTests: [],
    runFiles,
    proofsDir,
  };
  const suite = { files: FILES, standard: standardOf(runOf(FILES, {}), []), seconds: 1 };
  const proof = { standard: standardOf(runOf(['test_own.py'], {}), []), failing: [], targets: [OWN], suite };
  const { failedTests } = await gradeEdits(checker as unknown as Checker, proof, noEdits);
  return { failed: failedTests.map(({ test }) => test), ...runs };
}

it('runs the suite once for a trial that passes', async () => {
  expect(await grade(steady)).toEqual({ failed: [], trial: 1, control: 0 });
});

it.each([OWN, A])('fails a trial that always fails %s', async (id) => {
  expect((await grade(() => ({ [id]: 'failed' }))).failed).toEqual([id]);
});

it('fails a trial whose harm shows only when the files run together', async () => {
  expect((await grade((_, files) => (files.length > 1 ? { [B]: 'failed' } : {}))).failed).toEqual([B]);
});

it('fails a repair that works at times, when the control always does', async () => {
  expect((await grade((run) => (run % 2 === 0 ? { [OWN]: 'failed' } : {}))).failed).toEqual([OWN]);
});

it('lets no single failure of the control excuse a trial', async () => {
  const control: Machine = (run) => (run === 1 ? { [A]: 'failed' } : {});
  expect((await grade(() => ({ [A]: 'failed' }), control)).failed).toEqual([A]);
});

it.each([OWN, A])('gives no grade when the control has stopped passing %s', async (id) => {
  const broken: Machine = () => ({ [id]: 'failed' });
  await expect(grade(broken, broken)).rejects.toThrow(/clean control of the task one no longer passes/);
});

it('asks for no test that the control skips, and for one that only the trial does', async () => {
  const skips: Machine = () => ({ [A]: 'skipped' });
  expect((await grade(skips, skips)).failed).toEqual([]);
  expect((await grade(skips)).failed).toEqual([A]);
});

it('passes over a test whose name changes from run to run', async () => {
  const renamed: Machine = (run) => ({ [A]: 'absent', [`${A} ${run}`]: 'passed' });
  expect((await grade(renamed, renamed)).failed).toEqual([]);
});

it.each([0.05, 0.3, 0.5])(
  'all but never fails a true fix for tests that fail at a rate of %d',
  async (rate) => {
    const random = seededRandom('flaky', String(rate));
    const flaky: Machine = () =>
      Object.fromEntries([OWN, A].flatMap((id) => (random.uniform() < rate ? [[id, 'failed']] : [])));
    let failures = 0;
    for (let trial = 0; trial < 400; trial++) {
      const result = await grade(flaky, flaky).catch(() => undefined);
      if (result?.failed.length) failures++;
    }
    expect(failures).toBeLessThanOrEqual(1);
  },
);
