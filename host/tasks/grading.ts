// Grades a trial as a reviewer would: by the task's own tests, then by the rest of the suite.
import { relative } from 'node:path';
import { ExplainedError } from '../../core/errors.ts';
import type { Grade } from '../../core/run/trial.ts';
import {
  findingOf,
  isCredible,
  isRenamed,
  STEADY_ROUNDS,
  UNSTEADY_ROUNDS,
  type Repeats,
} from '../../core/tasks/flaky.ts';
import {
  foundDiskFull,
  lastWords,
  newFailures,
  notPassed,
  whyItFails,
  type Standard,
} from '../../core/tasks/judge.ts';
import { fileOf, someOf, without, type SuiteRun } from '../../core/tasks/outcomes.ts';
import type { Checker } from './checker.ts';
import { readEdits } from './edits.ts';
import { forgetProofs, type Findings } from './proof.ts';
import { suiteControl } from './rest-of-suite.ts';
import type { FailedTest } from './task.ts';
import { withContents, type Tree } from './tree.ts';

/** A trial's tree has at least this many times as long as the control needed. */
const SLOWNESS_ALLOWED = 3;
/** Once the repeats have taken this long, half as many rounds are enough. */
const PATIENCE_SECONDS = 300;

/** The tests that a trial is held to have failed, and a run that shows it. */
interface Failure {
  reason: string;
  run: SuiteRun;
  tests: string[];
}

/** Some test files, and what must pass when they are run. */
interface Stage {
  files: string[];
  standard: Standard;
  targets: Set<string>;
  /** Those of `standard.passing` that the control does not have. For them it is enough not to fail. */
  extra?: string[];
}

/** Lays a trial's files over the start, puts the tests back and holds the result to what the control did. */
export async function gradeEdits(
  checker: Checker,
  proof: Findings,
  editsDir: string,
  signal?: AbortSignal,
): Promise<Grade & { failedTests: FailedTest[] }> {
  const { contents, kinds, refused, ignored } = readEdits(editsDir);
  // Whatever a trial does to the tests, they are graded as the clean tree has them.
  const tests_unchanged = true;
  const fail = (reason: string, failure?: Failure) => ({
    passed: false,
    reason: reason + (ignored.length > 0 ? ` Left out of grading: ${someOf(ignored)}.` : ''),
    tests_unchanged,
    checker_returncode: failure?.run.exitCode ?? null,
    failedTests: failure ? failedTests(failure) : [],
  });
  if (refused.length > 0) return fail(refused.slice(0, 3).join(' '));

  const tree = withContents(checker.start, contents, kinds);
  const failure = await findFailure(checker, proof, tree, [...contents.keys()], signal);
  if (failure) return fail(failure.reason, failure);
  // The runner's own status counts the planted and the ignored tests, which may fail in a run that passes.
  return { passed: true, reason: null, tests_unchanged, checker_returncode: 0, failedTests: [] };
}

async function findFailure(
  checker: Checker,
  proof: Findings,
  tree: Tree,
  changed: string[],
  signal?: AbortSignal,
): Promise<Failure | undefined> {
  const { spec, ownTests } = checker;
  const own = { files: ownTests, standard: proof.standard, targets: new Set(proof.targets) };
  const suite = await suiteControl(checker, changed, signal, { known: proof.suite });
  const run = (files: string[], seconds = 0) =>
    checker.runFiles(files, tree, signal, Math.max(spec.timeout_seconds, SLOWNESS_ALLOWED * seconds));
  const settle = async (stage: Stage, first: SuiteRun) => {
    const outcome = await repeat(checker, tree, stage, first, signal);
    if (!(outcome instanceof Error)) return outcome;
    forgetProofs(checker);
    throw outcome;
  };
  const withExtra = (stage: Stage, first: SuiteRun, control: Standard): Stage => {
    const extra = without(newFailures(first, control), spec.ignore);
    return {
      ...stage,
      extra,
      standard: { ...stage.standard, passing: [...stage.standard.passing, ...extra] },
    };
  };
  if (!suite) {
    const first = await run(ownTests);
    return settle(withExtra(own, first, own.standard), first);
  }

  // One run serves both, unless some of the task's own tests pass only when they are run apart.
  const together = await run(suite.files, suite.seconds);
  const passesTogether = new Set(suite.standard.passing);
  const serves = own.standard.passing.every((id) => passesTogether.has(id));
  const failure = await settle(own, serves ? together : await run(ownTests));
  if (failure) return failure;

  const isOwn = new Set(own.standard.passing);
  const isWhole = isCredible(together, suite.standard.planted_failures);
  const passing = without(
    suite.standard.passing.filter((id) => !isOwn.has(id) && !(isWhole && isRenamed(id, together))),
    spec.ignore,
  );
  const others = { files: suite.files, standard: { ...suite.standard, passing }, targets: new Set<string>() };
  const rest = withExtra(others, together, suite.standard);
  // Repeating only the files that failed is the quick way to a failure. It cannot clear a trial, whose harm
  // may show only when the files are run together.
  const unmet = notPassed(together, rest.standard.passing);
  const failed = new Set(unmet.map(fileOf));
  const files = suite.files.filter((file) => failed.has(relative(spec.directory, file)));
  const few = { ...rest, files, standard: { passing: unmet, planted_failures: 0 } };
  const isFewer = files.length > 0 && files.length === failed.size && files.length < suite.files.length;
  const quick = isFewer ? await repeat(checker, tree, few, together, signal) : undefined;
  const other = quick && !(quick instanceof Error) ? quick : await settle(rest, together);
  return (
    other && { ...other, reason: `The task's own tests pass, but not the rest of the suite. ${other.reason}` }
  );
}

/** Runs the control and the trial's tree in turn until each test that `first` did not pass is cleared or stands. */
async function repeat(
  checker: Checker,
  tree: Tree,
  { files, standard, targets, extra = [] }: Stage,
  first: SuiteRun,
  signal?: AbortSignal,
): Promise<Failure | Error | undefined> {
  const runAgain = async (of: Tree, seconds: number): Promise<SuiteRun> => {
    const run = await checker.runFiles(files, of, signal, seconds);
    // What the control fails too is not the trial's doing, and is treated like a test that the control skips.
    const outcomeOf = (id: string) =>
      run.outcomes.get(id) !== 'failed' ? 'passed' : of === checker.clean ? 'skipped' : 'failed';
    return {
      ...run,
      outcomes: new Map([...run.outcomes, ...extra.map((id) => [id, outcomeOf(id)] as const)]),
    };
  };
  const repeats: Repeats = {
    targets,
    plantedFailures: standard.planted_failures,
    trials: [first],
    controls: [],
  };
  const { trials, controls } = repeats;
  let suspects = standard.passing;
  const narrow = () => (suspects = suspects.filter((id) => findingOf(id, repeats) !== 'cleared')).length;
  const having = (finding: string) => suspects.filter((id) => findingOf(id, repeats) === finding);
  const { timeout_seconds } = checker.spec;

  while (narrow() > 0) {
    const limit = Math.max(timeout_seconds, SLOWNESS_ALLOWED * (first.limitReached ? 0 : first.seconds));
    const control = await runAgain(checker.clean, Math.max(limit, first.seconds));
    controls.push(control);
    if (narrow() === 0) break;
    // The control comes last, so that every failure of the trial's tree is followed by one.
    const spent = [...trials, ...controls].reduce((sum, { seconds }) => sum + seconds, 0);
    const isSlow = spent > PATIENCE_SECONDS || trials.every(({ limitReached }) => limitReached);
    const rounds =
      having('failing').length > 0 || having('unsteady').length === 0 ? STEADY_ROUNDS : UNSTEADY_ROUNDS;
    if (controls.length >= (isSlow ? rounds / 2 : rounds)) {
      const isControlSound =
        !control.planted.includes('passed') && control.planted.length >= standard.planted_failures;
      const tests = [...having('failing'), ...having('unsteady')].filter(
        (id) => control.outcomes.get(id) === 'passed',
      );
      if (isControlSound && tests.length > 0)
        return failureOf(checker, trials, { ...standard, passing: tests });
      if (isSlow || having('unsteady').length === 0 || controls.length >= 2 * UNSTEADY_ROUNDS)
        return brokenControl(
          checker,
          control,
          whyItFails(control, { ...standard, passing: suspects }, []) ?? '',
        );
    }
    trials.push(await runAgain(tree, Math.max(timeout_seconds, SLOWNESS_ALLOWED * control.seconds)));
  }
  return undefined;
}

function failureOf({ hiddenTests }: Checker, trials: SuiteRun[], standard: Standard): Failure {
  for (const run of trials.toReversed()) {
    const reason = whyItFails(run, standard, hiddenTests);
    if (reason) return { reason, run, tests: standard.passing };
  }
  throw new Error('A test that stands as failed has a run that failed it');
}

/** Thrown in place of a grade, so that nothing is held against the arm. */
function brokenControl({ name }: Checker, control: SuiteRun, reason: string): ExplainedError {
  return new ExplainedError({
    problem: `The clean control of the task ${name} no longer passes, so nothing can be graded. ${reason}${lastWords(control)}`,
    remedy: foundDiskFull(control)
      ? 'Free some space on the temporary disk, then run again.'
      : control.limitReached === 'time'
        ? 'Run again when this machine is less busy. The trials are kept.'
        : 'Put the interpreter and the dependencies back as they were when the run began, then run again. If a test has stopped passing for good, as on a date, run `calibrate cancel` and `calibrate tasks check`, then start again.',
  });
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
