import { join } from 'node:path';
import * as z from 'zod';
import { InputError, type Cause } from '../../core/errors.ts';
import { hashValue } from '../../core/hash.ts';
import {
  breakFault,
  controlFault,
  flakyTests,
  notPassed,
  shortfall,
  Standard,
  standardOf,
} from '../../core/tasks/judge.ts';
import { fileOf, isNamedExactly, someOf, testOf, without, type SuiteRun } from '../../core/tasks/outcomes.ts';
import { namedFailures } from '../../core/tasks/task-file.ts';
import { readCached, writeJson } from '../system/files.ts';
import type { Checker } from './checker.ts';
import { withFix, withTestsPutBack } from './materials.ts';
import { SuiteControl, suiteControl } from './other-tests.ts';
import { hashTree, refuseTwinNames } from './tree.ts';

export const Findings = z.object({
  standard: Standard,
  /** The tests that the start failed, by the names that the task gives them. In format 1, the visible ones. */
  failing: z.array(z.string()),
  /** Format 2 only: the same tests by their ids, and the control of the rest of the suite. */
  targets: z.array(z.string()).optional(),
  suite: SuiteControl.optional(),
});
export type Findings = z.infer<typeof Findings>;

/**
 * The control passes, and the break fails exactly the named tests. A run asks this much, unless the task has
 * been proved before with the same dependencies. Grading runs the control afresh before any failure counts.
 */
export async function proveBreak(checker: Checker, signal?: AbortSignal): Promise<Findings> {
  const remembered = readCached(await recordOf(checker), Findings);
  if (remembered) return remembered;
  refuseUnportable(checker);
  const [control, broken] = await both(checker.runAll(checker.clean, signal), runBroken(checker, signal));
  // A case that seems to fail may only have new parameters in each run, and then no repair could pass.
  const reported = new Set([...broken.outcomes.keys()].map(testOf));
  const unreported = [...control.outcomes.keys()].filter((id) => !broken.outcomes.has(id));
  if (without(unreported, checker.spec.ignore).some((id) => reported.has(testOf(id))))
    refuseFlaky(checker, control, await checker.runAll(checker.clean, signal));
  return finish(checker, judgeBreak(checker, control, broken), signal);
}

/**
 * Besides that, the control passes twice alike and the reference fix passes as a trial's edits would.
 * Tasks that share a clean tree and tests can share their two `controls`. Without them nothing remembered is used.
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
  const fixedTree = withFix(checker.broken, checker);
  // In format 2 the fix and the tests that are put back nearly always make up the clean tree itself.
  const isClean =
    checker.spec.format === 2 &&
    (await hashTree(await withTestsPutBack(fixedTree, checker))) === (await hashTree(checker.clean));
  const [broken, repaired] = await both(
    runBroken(checker, signal),
    isClean ? Promise.resolve(again) : checker.runAll(fixedTree, signal),
  );
  const findings = judgeBreak(checker, control, broken);
  const reason = shortfall(repaired, findings.standard, checker.hiddenTests);
  if (reason) {
    refuse(checker, {
      problem: `undoing the break in the editable files does not pass. ${reason}`,
      remedy: 'Make every file that the repair needs editable.',
    });
  }
  return finish(checker, findings, signal, !controls);
}

/** Adds the control of the rest of the suite, and remembers the proof for this user. */
async function finish(
  checker: Checker,
  findings: Findings,
  signal?: AbortSignal,
  afresh = false,
): Promise<Findings> {
  const suite = await suiteControl(checker, [], signal, { afresh });
  const whole = { ...findings, ...(suite && { suite }) };
  writeJson(await recordOf(checker), whole);
  return whole;
}

async function recordOf(checker: Checker): Promise<string> {
  return join(
    checker.proofsDir,
    'tasks',
    `${hashValue([checker.hash, await checker.dependenciesKey()])}.json`,
  );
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
  return { standard, failing, ...(spec.format === 2 && { targets: failed }) };
}

function refuse({ name }: Checker, fault: Cause | undefined): void {
  if (fault) throw new InputError({ ...fault, problem: `The task ${name} is not sound: ${fault.problem}` });
}

/** A task of format 2 names its hidden failures too. */
function runBroken(checker: Checker, signal?: AbortSignal): Promise<SuiteRun> {
  return checker[checker.spec.format === 2 ? 'runAll' : 'runVisible'](checker.broken, signal);
}
