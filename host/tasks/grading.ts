import type { Grade } from '../../core/run/trial.ts';
import { mayBeMachineFault, notPassed, shortfall, type Standard } from '../../core/tasks/judge.ts';
import { someOf, type SuiteRun } from '../../core/tasks/outcomes.ts';
import { brokenControl, SLOWNESS_ALLOWED, type Checker } from './checker.ts';
import { readEdits } from './edits.ts';
import { Findings } from './proof.ts';
import { review, type Failure } from './review.ts';
import type { FailedTest } from './task.ts';
import { withContents, type Tree } from './tree.ts';

const CONTROL_TRIES = 3;

/** Lays a trial's files over the start, puts the tests back and holds the result to what the control did. */
export async function gradeEdits(
  checker: Checker,
  proof: Findings,
  editsDir: string,
  signal?: AbortSignal,
): Promise<Grade & { failedTests: FailedTest[] }> {
  const { contents, tests_changed, refused, ignored } = readEdits(editsDir);
  const tests_unchanged = tests_changed.length === 0;
  const leftOut = checker.spec.format === 2 ? 'Left out of grading:' : 'Only editable files are graded, not';
  const fail = (reason: string, failure?: Failure) => ({
    passed: false,
    reason: reason + (ignored.length > 0 ? ` ${leftOut} ${someOf(ignored)}.` : ''),
    tests_unchanged,
    checker_returncode: failure?.run.exitCode ?? null,
    failedTests: failure ? failedTests(failure) : [],
  });
  if (!tests_unchanged) return fail(`The checker was changed or deleted: ${someOf(tests_changed)}.`);
  if (refused.length > 0) return fail(refused.slice(0, 3).join(' '));

  const tree = withContents(checker.broken, contents);
  const failure =
    checker.spec.format === 2
      ? await review(checker, proof, tree, [...contents.keys()], signal)
      : await runOwnTests(checker, proof.standard, tree, signal);
  if (failure) return fail(failure.reason, failure);
  // The runner's own status counts the planted and the ignored tests, which may fail in a run that passes.
  return { passed: true, reason: null, tests_unchanged, checker_returncode: 0, failedTests: [] };
}

/** How a task of format 1 is graded. */
async function runOwnTests(
  checker: Checker,
  proved: Standard,
  tree: Tree,
  signal?: AbortSignal,
): Promise<Failure | undefined> {
  const standard = await withoutUnrunTests(checker, proved, signal);
  const run = await runFairly(checker, tree, standard, signal);
  const reason = shortfall(run, standard, checker.hiddenTests);
  return reason === null ? undefined : { reason, run, tests: standard.passing };
}

/** An older proof may ask for JUnit cases that never ran, and that not even the control can pass. */
async function withoutUnrunTests(
  checker: Checker,
  standard: Standard,
  signal?: AbortSignal,
): Promise<Standard> {
  if (standard.only_tests_that_ran || checker.spec.runner !== 'junit') return standard;
  const { outcomes } = await checker.runAll(checker.clean, signal);
  const passing = standard.passing.filter((id) => outcomes.get(id) !== 'skipped');
  return passing.length > 0 ? { ...standard, passing } : standard;
}

/** A failure that the machine could have caused stands only if it recurs, between two controls that pass. */
async function runFairly(
  checker: Checker,
  tree: Tree,
  standard: Standard,
  signal?: AbortSignal,
): Promise<SuiteRun> {
  const passes = (run: SuiteRun) => shortfall(run, standard, checker.hiddenTests) === null;
  const first = await checker.runAll(tree, signal);
  if (passes(first)) return first;
  const { control, tries } = await confirmControl(checker, standard, signal);
  if (tries === 1 && !mayBeMachineFault(first, standard)) return first;
  const seconds = Math.max(checker.spec.timeout_seconds, SLOWNESS_ALLOWED * control.seconds);
  const second = await checker.runAll(tree, signal, seconds);
  // One try only: if the fault is back, the second failure proves no more than the first.
  if (!passes(second)) await confirmControl(checker, standard, signal, 1);
  return second;
}

/** A failure is held against an arm only if the clean tree still passes on this machine. */
async function confirmControl(
  checker: Checker,
  standard: Standard,
  signal?: AbortSignal,
  maxTries = CONTROL_TRIES,
): Promise<{ control: SuiteRun; tries: number }> {
  for (let tries = 1; ; tries++) {
    const control = await checker.runAll(checker.clean, signal);
    const reason = shortfall(control, standard, checker.hiddenTests);
    if (reason === null) return { control, tries };
    if (tries < maxTries && mayBeMachineFault(control, standard)) continue;
    throw brokenControl(checker, control, reason);
  }
}

const MAX_FAILURES_KEPT = 20;
const MAX_FAILURE_CHARACTERS = 2000;

/** Where a test has no words of its own, as when its file does not load, the end of the run's output stands in. */
function failedTests({ run, tests }: Failure): FailedTest[] {
  const unmet = notPassed(run, tests);
  const failed = unmet.filter((id) => run.outcomes.get(id) === 'failed');
  return (failed.length > 0 ? failed : unmet.slice(0, 1)).slice(0, MAX_FAILURES_KEPT).map((test) => ({
    test,
    output:
      run.details?.get(test)?.slice(0, MAX_FAILURE_CHARACTERS) || run.output.slice(-MAX_FAILURE_CHARACTERS),
  }));
}
