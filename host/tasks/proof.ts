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
import { fileOf, isNamedBy, someOf, without, type SuiteRun } from '../../core/tasks/outcomes.ts';
import type { Checker } from './checker.ts';
import { withContents } from './tree.ts';

export interface Findings {
  standard: Standard;
  /** The visible tests that the break failed, by the names that the task gives them. */
  failing: string[];
}

/** The control passes, and the break fails exactly the named tests. A run asks this much. */
export async function proveBreak(checker: Checker, signal?: AbortSignal): Promise<Findings> {
  const runs = await both(checker.runAll(checker.clean, signal), checker.runVisible(checker.broken, signal));
  return judgeBreak(checker, ...runs);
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
  const [control, again] =
    controls ?? (await both(checker.runAll(checker.clean, signal), checker.runAll(checker.clean, signal)));
  const flaky = without(flakyTests(control, again), checker.spec.ignore);
  if (flaky.length > 0) {
    refuse(checker, {
      problem: `two runs of the clean control disagree on ${someOf(flaky, 10)}.`,
      remedy: 'Mend the flaky tests, or list them under "ignore".',
    });
  }
  const [broken, repaired] = await both(
    checker.runVisible(checker.broken, signal),
    checker.runAll(withContents(checker.broken, checker.fix), signal),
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

/** Like Promise.all, but neither run is still using the sandbox when the other's failure is thrown. */
async function both<Result>(first: Promise<Result>, second: Promise<Result>): Promise<[Result, Result]> {
  await Promise.allSettled([first, second]);
  return [await first, await second];
}

function judgeBreak(checker: Checker, control: SuiteRun, broken: SuiteRun): Findings {
  const { spec, visibleTests, hiddenTests } = checker;
  refuse(checker, controlFault(control, spec.ignore));
  const standard = standardOf(control, spec.ignore);
  // A test also fails by never reporting, as when its file can no longer be imported.
  const isVisible = (id: string) =>
    hiddenTests.length === 0 || broken.outcomes.has(id) || visibleTests.includes(fileOf(id));
  const failed = notPassed(broken, standard.passing.filter(isVisible));
  const named = spec.breaks.flatMap(({ fails }) => fails);
  refuse(checker, breakFault(broken, failed, named));
  const failing = failed.map((id) => named.find((name) => name !== fileOf(id) && isNamedBy(id, name)) ?? id);
  return { standard, failing };
}

function refuse({ name }: Checker, fault: Cause | undefined): void {
  if (fault) throw new InputError({ ...fault, problem: `The task ${name} is not sound: ${fault.problem}` });
}
