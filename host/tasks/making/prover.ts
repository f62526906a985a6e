import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { InputError } from '../../../core/errors.ts';
import { flakyTests, namedBySource, notPassed, standardOf, wantsNetwork } from '../../../core/tasks/judge.ts';
import type { HeldBack } from '../../../core/tasks/making/held-back.ts';
import { failingTestsPrompt, nameFailures, requestPrompt } from '../../../core/tasks/making/prompts.ts';
import { partsUndone, unmentionedTests } from '../../../core/tasks/making/unrequested.ts';
import { fileOf, idsWith, isNamedBy, testOf, type SuiteRun } from '../../../core/tasks/outcomes.ts';
import { withScratch, type Sandbox } from '../../system/sandbox/folders.ts';
import { openChecker, type Checker } from '../checker.ts';
import { BUILD_INSTEAD, proveFully } from '../proof.ts';
import { makePrivate } from '../sharing.ts';
import { checkCommand, runSuite } from '../suite.ts';
import { createFolder, withContents } from '../tree.ts';
import { writeCandidate, type Candidate, type Dropped, type Measured } from './candidate.ts';
import type { Project } from './project.ts';

const UNMEASURED: Measured = {
  prompt: 'unknown',
  fails: ['unknown'],
  ignore: [],
  heldBack: [],
  isSuiteSlow: false,
};
const MAX_NAMES = 300;
const NOTHING_TO_HIDE = 'no failing test can be hidden, so special-casing the others would pass';

/** A candidate that the tests catch. */
export interface Caught {
  candidate: Candidate;
  checker: Checker;
  control: SuiteRun;
  broken: SuiteRun;
}

/** `existing` names a task that is already in the project. */
export type Screened = Caught | Dropped | { existing: string };

/** Tries candidates, first cheaply and then in full. */
export class Prover {
  readonly flaky = new Set<string>();
  readonly signal: AbortSignal;
  readonly #stopper = new AbortController();
  readonly #controls = new Map<string, Promise<SuiteRun>>();

  constructor(
    readonly project: Project,
    private readonly sandbox: Sandbox,
    private readonly survey: SuiteRun,
    signal: AbortSignal,
  ) {
    this.signal = AbortSignal.any([signal, this.#stopper.signal]);
  }

  /** Ends the runs that are under way. */
  stop(): void {
    this.#stopper.abort();
  }

  hasTask(name: string): boolean {
    return existsSync(this.#folderOf(name));
  }

  /** Runs the tests once without the break and once with it. */
  screen(candidate: Candidate): Promise<Screened> {
    return dropIfUnsound('the break cannot be written as a task', async () => {
      if (this.hasTask(candidate.name)) return { existing: candidate.name };
      const checker = await this.#checkerOf(candidate, UNMEASURED);
      const shared = await checker.sharedAnswer();
      if (shared)
        return {
          dropped: `the fix can be read in the dependency ${shared.split('/', 1).join('')}. ${BUILD_INSTEAD}`,
        };
      const control = await this.#control(checker, 1);
      if (control.buildFailed) return { dropped: 'the build fails without the break' };
      const passing = idsWith(control, 'passed');
      if (control.limitReached) return { dropped: `the tests reach the ${control.limitReached} limit` };
      if (control.planted.includes('passed')) return { dropped: 'the checker cannot fail' };
      if (passing.length <= idsWith(control, 'failed').length)
        return {
          dropped: wantsNetwork(control) ? 'the tests need the network' : 'the tests fail without the break',
        };

      // A break often makes a loop endless, and is not worth the full time limit.
      const broken = await checker.runAll(checker.start, this.signal, 10 + 5 * control.seconds);
      if (broken.limitReached) return { dropped: 'the tests do not end with the break' };
      if (failingAtStart(broken, passing).length === 0) return { dropped: 'no test fails with the break' };
      return { candidate, checker, control, broken };
    });
  }

  /** Proves a candidate as `tasks check` would, and only then puts it in the project. */
  finish({ candidate, checker, control, broken }: Caught): Promise<Candidate | Dropped> {
    return dropIfUnsound('the proof does not hold', async () => {
      const again = await this.#control(checker, 2);
      const unsound = this.#testsToIgnore(candidate, control, again);
      const unrequested = await this.#unrequested(
        candidate,
        checker,
        control,
        failingAtStart(broken, standardOf(control, unsound).passing),
      );
      const ignore = [...unsound, ...unrequested];
      const { passing } = standardOf(control, ignore);
      const failing = failingAtStart(broken, passing);
      const fails = nameFailures(failing, passing);
      if (fails.length === 0) return { dropped: 'only flaky tests fail with the break' };
      if (fails.length + ignore.length > MAX_NAMES) return { dropped: `over ${MAX_NAMES} tests fail` };

      const { spec } = checker;
      const heldBack = candidate.request ? [] : ((await candidate.holdBack?.(failing)) ?? []);
      const held = await this.#missingWithout(heldBack, checker, passing);
      const isHalfShown = failing.some((id) => held.has(id)) && failing.some((id) => !held.has(id));
      if (!candidate.request && candidate.holdBack && !isHalfShown) return { dropped: NOTHING_TO_HIDE };
      const isShown = (id: string) => !held.has(id);
      const shown = nameFailures(failing.filter(isShown), passing.filter(isShown));
      const failingFiles = spec.tests.filter((test) =>
        shown.some((id) => fileOf(id) === relative(spec.directory, test)),
      );
      // With a request, naming test files would say where the hidden tests are.
      const tests = candidate.request ? [] : failingFiles.length > 0 ? failingFiles : spec.tests;
      const check = checkCommand({ ...spec, tests });
      const prompt = candidate.request
        ? requestPrompt(candidate.request, check)
        : failingTestsPrompt(shown, check, ignore);
      const measured = { prompt, fails, ignore, heldBack, isSuiteSlow: this.survey.limitReached !== null };
      await proveFully(await this.#checkerOf(candidate, measured), this.signal, [control, again]);
      await createFolder(this.#folderOf(candidate.name), (dir) => {
        if (candidate.request?.kind === 'session') makePrivate(dir);
        writeCandidate(dir, candidate, measured, this.project);
      });
      return candidate;
    });
  }

  /** The tests that are gone once these are held back. None, if those that are left no longer pass with the fix. */
  async #missingWithout(
    heldBack: HeldBack[],
    { spec, clean }: Checker,
    passing: string[],
  ): Promise<Set<string>> {
    if (heldBack.length === 0) return new Set();
    const shown = new Map(heldBack.map(({ file, shownText }) => [file.path, shownText]));
    // A Rust file is shown with its old source, and loses only whole tests.
    if (spec.runner === 'cargo') return new Set(heldBack.flatMap(({ ids }) => ids));
    const tests = [...shown.keys()];
    const run = await runSuite({ ...spec, tests }, withContents(clean, shown), this.sandbox, this.signal);
    const files = tests.map((test) => relative(spec.directory, test));
    const asked = passing.filter((id) => files.includes(fileOf(id)));
    const isSound =
      !run.limitReached && !idsWith(run, 'failed').some((id) => asked.includes(id) || files.includes(id));
    return new Set(isSound ? asked.filter((id) => !run.outcomes.has(id)) : []);
  }

  /** Tests that the request hardly mentions, and that need a part of the fix which none of the other tests needs. */
  async #unrequested(
    { request, changes }: Candidate,
    checker: Checker,
    control: SuiteRun,
    failing: string[],
  ): Promise<string[]> {
    if (!request || !changes) return [];
    const suspects = new Set(unmentionedTests(request.text, changes.tests, failing, checker.spec.directory));
    const found = new Set<string>();
    for (const { path, text } of suspects.size > 0 ? partsUndone(changes.sources) : []) {
      const tree = withContents(checker.clean, new Map([[path, text]]));
      const failed = notPassed(await checker.runAll(tree, this.signal, 10 + 5 * control.seconds), failing);
      if (failed.every((id) => suspects.has(id))) for (const id of failed) found.add(id);
      if (found.size === suspects.size) break;
    }
    return [...found].sort();
  }

  /** Those that fail without the break, and those that have ever been seen to waver. */
  #testsToIgnore({ commit }: Candidate, control: SuiteRun, again: SuiteRun): string[] {
    const surveyed = commit === this.project.head ? flakyTests(control, this.survey) : [];
    const inBoth = surveyed.filter((id) => control.outcomes.has(id) && this.survey.outcomes.has(id));
    // A name that changes from run to run, other than in its parameters, can be left out only with its file.
    const lasting = (id: string) => (testOf(id) === id ? fileOf(id) : testOf(id));
    const isStable = (id: string) => control.outcomes.has(id) && again.outcomes.has(id);
    for (const id of [...flakyTests(control, again), ...inBoth])
      this.flaky.add(isStable(id) ? id : lasting(id));
    const ids = [...control.outcomes.keys(), ...again.outcomes.keys()];
    const wavering = [...this.flaky].filter((name) => ids.some((id) => isNamedBy(id, name)));
    return [...new Set([...idsWith(control, 'failed'), ...wavering])].sort();
  }

  /** Mutants of one commit that run the same files share their controls. */
  #control(checker: Checker, round: 1 | 2): Promise<SuiteRun> {
    const key = JSON.stringify([checker.spec.commit, checker.spec.tests, checker.leftOut, round]);
    const run = this.#controls.get(key) ?? checker.runAll(checker.clean, this.signal);
    this.#controls.set(key, run);
    return run;
  }

  /** By way of its files, so that what is proved is exactly what is kept. */
  #checkerOf(candidate: Candidate, measured: Measured): Promise<Checker> {
    return withScratch(this.sandbox, async (dir) => {
      writeCandidate(dir, candidate, measured, this.project);
      const checker = await openChecker(dir, this.sandbox);
      if (!checker) throw new Error('A candidate is always graded');
      return checker;
    });
  }

  #folderOf(name: string): string {
    return join(this.sandbox.projectDir, 'tasks', name);
  }
}

/** The tests that a trial has to make pass. */
export function failingAtStart(start: SuiteRun, passing: string[]): string[] {
  const bySource = new Set(namedBySource(start, passing));
  return notPassed(start, passing).filter((id) => !bySource.has(id));
}

async function dropIfUnsound<Result>(
  dropped: string,
  work: () => Promise<Result>,
): Promise<Result | Dropped> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof InputError) return { dropped };
    throw error;
  }
}
