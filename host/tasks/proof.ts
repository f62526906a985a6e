import { InputError, type Cause } from '../../core/errors.ts';
import {
  breakFault,
  controlFault,
  flakyTests,
  notPassed,
  shortfall,
  standardOf,
  type Standard,
} from '../../core/tasks/judge.ts';
import { fileOf, isNamedExactly, someOf, testOf, without, type SuiteRun } from '../../core/tasks/outcomes.ts';
import { namedFailures } from '../../core/tasks/task-file.ts';
import type { Checker } from './checker.ts';
import { withFix } from './materials.ts';
import { refuseTwinNames } from './tree.ts';

export interface Findings {
  standard: Standard;
  /** The visible tests that the break failed, by the names that the task gives them. */
  failing: string[];
}

/** The control passes, and the break fails exactly the named tests. A run asks this much. */
export async function proveBreak(checker: Checker, signal?: AbortSignal): Promise<Findings> {
  refuseUnportable(checker);
  const [control, broken] = await both(checker.runAll(checker.clean, signal), runBroken(checker, signal));
  // A case that seems to fail may only have new parameters in each run, and then no repair could pass.
  const reported = new Set([...broken.outcomes.keys()].map(testOf));
  const unreported = [...control.outcomes.keys()].filter((id) => !broken.outcomes.has(id));
  if (without(unreported, checker.spec.ignore).some((id) => reported.has(testOf(id))))
    refuseFlaky(checker, control, await checker.runAll(checker.clean, signal));
  return judgeBreak(checker, control, broken);
}

/**
 * Besides that, the control passes twice alike and the reference fix passes as a trial's edits would.
 * Tasks that share a clean tree and tests can share their two `controls`.
 */
export async function proveFully(
  checker: Checker,
  signal?: AbortSignal,
  controls?: [SuiteRun, SuiteRun],
): Promise<Findings> {
  refuseUnportable(checker);
  const [control, again] =
    controls ?? (await both(checker.runAll(checker.clean, signal), checker.runAll(checker.clean, signal)));
  refuseFlaky(checker, control, again);
  const [broken, repaired] = await both(
    runBroken(checker, signal),
    checker.runAll(withFix(checker.broken, checker), signal),
  );
  const findings = judgeBreak(checker, control, broken);
  const reason = shortfall(repaired, findings.standard, checker.hiddenTests);
  if (reason) {
    refuse(checker, {
      problem: `undoing the break in the editable files does not pass. ${reason}`,
      remedy: 'Make every file that the repair needs editable.',
    });
  }
  return findings;
}

/** Asked at the proof and not on reading, so that a stored run of such a task can still be verified. */
function refuseUnportable({ name, clean, broken, hidden }: Checker): void {
  for (const tree of [clean, broken])
    refuseTwinNames([...tree.files.keys(), ...hidden.files.keys()], `The task ${name}`);
}

function refuseFlaky(checker: Checker, control: SuiteRun, again: SuiteRun): void {
  const flaky = without(flakyTests(control, again), checker.spec.ignore);
  if (flaky.length === 0) return;
  refuse(checker, {
    problem: `two runs of the clean control disagree on ${someOf(flaky, 10)}.`,
    remedy: 'Mend the flaky tests, or list them under "ignore", where a name covers all of its parameters.',
  });
}

/** Like Promise.all, but neither run is still using the sandbox when the other's failure is thrown. */
async function both<Result>(first: Promise<Result>, second: Promise<Result>): Promise<[Result, Result]> {
  await Promise.allSettled([first, second]);
  return [await first, await second];
}

function judgeBreak(checker: Checker, control: SuiteRun, broken: SuiteRun): Findings {
  const { spec, visibleTests, hiddenTests } = checker;
  const named = namedFailures(spec);
  refuse(checker, controlFault(control, spec.ignore, named));
  const standard = standardOf(control, spec.ignore, named);
  // A test also fails by never reporting, as when its file can no longer be imported.
  const isVisible = (id: string) =>
    spec.format === 2 ||
    hiddenTests.length === 0 ||
    broken.outcomes.has(id) ||
    visibleTests.includes(fileOf(id));
  const failed = notPassed(broken, standard.passing.filter(isVisible));
  refuse(checker, breakFault(broken, failed, named));
  const failing = failed.map(
    (id) => named.find((name) => name !== fileOf(id) && isNamedExactly(id, name)) ?? id,
  );
  return { standard, failing };
}

function refuse({ name }: Checker, fault: Cause | undefined): void {
  if (fault) throw new InputError({ ...fault, problem: `The task ${name} is not sound: ${fault.problem}` });
}

/** A task of format 2 names its hidden failures too. */
function runBroken(checker: Checker, signal?: AbortSignal): Promise<SuiteRun> {
  return checker[checker.spec.format === 2 ? 'runAll' : 'runVisible'](checker.broken, signal);
}
