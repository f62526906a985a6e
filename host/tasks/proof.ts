import { rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import { InputError, type Cause } from '../../core/errors.ts';
import { hashValue } from '../../core/hash.ts';
import {
  breakFault,
  controlFault,
  flakyTests,
  namedBySource,
  notPassed,
  Standard,
  standardOf,
  whyItFails,
} from '../../core/tasks/judge.ts';
import { REASONS } from '../../core/tasks/making/drops.ts';
import {
  fileOf,
  isNamedBy,
  isNamedExactly,
  someOf,
  without,
  type SuiteRun,
} from '../../core/tasks/outcomes.ts';
import { namedFailures } from '../../core/tasks/task-file.ts';
import { listFolder, readCached, writeJson } from '../system/files.ts';
import type { Sandbox } from '../system/sandbox/folders.ts';
import { openChecker, type Checker } from './checker.ts';
import { loadTask } from './find.ts';
import { withFix, withTestsPutBack } from './materials.ts';
import { SuiteControl, suiteControl } from './rest-of-suite.ts';
import { hashTree, refuseTwinNames } from './tree.ts';

export const Findings = z.object({
  standard: Standard,
  /** The tests that the start failed, by the names that the task gives them. */
  failing: z.array(z.string()),
  /** The ids of all that it failed, those of the hidden/ folder too. */
  targets: z.array(z.string()),
  /** The control of the rest of the suite. */
  suite: SuiteControl.optional(),
});
export type Findings = z.infer<typeof Findings>;

/** Proves the task in a folder, or throws why not. An ungraded task has nothing to prove. */
export async function checkTask(
  dir: string,
  sandbox: Sandbox,
  signal?: AbortSignal,
): Promise<Findings | null> {
  await loadTask(dir);
  const checker = await openChecker(dir, sandbox);
  if (!checker) return null;
  await refuseUnusable(checker);
  const [control, again] = await both(
    checker.runAll(checker.clean, signal),
    checker.runAll(checker.clean, signal),
  );
  const broken = await checker.runAll(checker.start, signal);
  return finish(checker, await proveFully(checker, { control, again, broken }, signal), signal, true);
}

/**
 * The control passes, and the break fails exactly the named tests. A run asks this much, unless the task has
 * been proved before with the same dependencies. Grading runs the control afresh before any failure counts.
 */
export async function proveBreak(checker: Checker, signal?: AbortSignal): Promise<Findings> {
  const remembered = readCached(await recordOf(checker), Findings);
  // A task is made without the control of the rest of the suite, which is most of the work and which it may never need.
  if (remembered) return remembered.suite ? remembered : finish(checker, remembered, signal);
  await refuseUnusable(checker);
  const [control, broken] = await both(
    checker.runAll(checker.clean, signal),
    checker.runAll(checker.start, signal),
  );
  return finish(checker, judgeBreak(checker, control, broken), signal);
}

/** Besides that, the control passes twice alike and the reference fix passes as a trial's edits would. */
export async function proveFully(
  checker: Checker,
  { control, again, broken }: Record<'control' | 'again' | 'broken', SuiteRun>,
  signal?: AbortSignal,
): Promise<Findings> {
  refuseFlaky(checker, control, again);
  const fixedTree = withFix(checker.start, checker);
  // The fix and the tests that are put back nearly always make up the clean tree itself.
  const isClean =
    (await hashTree(await withTestsPutBack(fixedTree, checker))) === (await hashTree(checker.clean));
  const repaired = isClean ? again : await checker.runAll(fixedTree, signal);
  const findings = judgeBreak(checker, control, broken);
  const reason = whyItFails(repaired, findings.standard, checker.hiddenTests);
  if (reason) {
    refuse(checker, {
      problem: `the fix does not pass when it is graded as a trial's. ${reason}`,
      remedy: 'List under "editable" each file of the fix that is named like a helper or configuration.',
    });
  }
  return findings;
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
  await rememberProof(checker, whole);
  return whole;
}

export async function rememberProof(checker: Checker, findings: Findings): Promise<void> {
  writeJson(await recordOf(checker), findings);
}

/** A test that has stopped passing is in the suites of the project's other tasks too, so all are proved afresh. */
export function forgetProofs({ proofsDir }: Checker): void {
  for (const folder of ['tasks', 'suites', 'surveys', 'dropped'].map((name) => join(proofsDir, name)))
    for (const name of listFolder(folder))
      if (name.endsWith('.json')) rmSync(join(folder, name), { force: true });
}

async function recordOf(checker: Checker): Promise<string> {
  return join(
    checker.proofsDir,
    'tasks',
    `${hashValue([checker.hash, await checker.dependenciesKey()])}.json`,
  );
}

/** Asked at the proof and not on reading, so that a stored run of such a task can still be verified. */
export async function refuseUnusable(checker: Checker): Promise<void> {
  const { name, clean, start, hidden } = checker;
  const shared = await checker.sharedAnswer();
  if (shared)
    refuse(checker, {
      problem: `${shared} is among its dependencies, and holds the fix.`,
      remedy: REASONS['the fix can be read in a dependency'],
    });
  for (const tree of [clean, start])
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
  const { spec, ownTests } = checker;
  const named = namedFailures(spec);
  refuse(checker, controlFault(control, spec.ignore, named));
  const { passing, ...rest } = standardOf(control, spec.ignore, named);
  // A test also fails by never reporting, as when its file can no longer be imported.
  const unmet = notPassed(broken, passing);
  const bySource = namedBySource(broken, passing);
  const unasked = new Set(bySource.length < unmet.length ? bySource : []);
  const standard = { ...rest, passing: passing.filter((id) => !unasked.has(id)) };
  const targets = unmet.filter((id) => !unasked.has(id));
  // The tests of the hidden/ folder need not be named.
  const listed = new Set(spec.tests.map((path) => relative(spec.directory, path)));
  const isListed = (id: string) => ownTests.length === spec.tests.length || listed.has(fileOf(id));
  const failed = unmet.filter(
    (id) => (isListed(id) && !unasked.has(id)) || named.some((name) => isNamedBy(id, name)),
  );
  refuse(checker, breakFault(broken, failed, named));
  const failing = failed.map(
    (id) => named.find((name) => name !== fileOf(id) && isNamedExactly(id, name)) ?? id,
  );
  return { standard, failing, targets };
}

function refuse({ name }: Checker, fault: Cause | undefined): void {
  if (fault) throw new InputError({ ...fault, problem: `The task ${name} is not sound: ${fault.problem}` });
}
