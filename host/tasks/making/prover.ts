import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import { InputError } from '../../../core/errors.ts';
import { hashValue } from '../../../core/hash.ts';
import {
  flakyTests,
  looksStarved,
  namedBySource,
  notPassed,
  standardOf,
  wantsNetwork,
} from '../../../core/tasks/judge.ts';
import { firstError, wantsPackage, wantsService } from '../../../core/tasks/making/diagnosis.ts';
import { REASONS, type Dropped, type Reason } from '../../../core/tasks/making/drops.ts';
import { titlesOf, type HeldBack } from '../../../core/tasks/making/held-back.ts';
import { failingTestsPrompt, nameFailures, requestPrompt } from '../../../core/tasks/making/prompts.ts';
import { saysTooLittle } from '../../../core/tasks/making/request.ts';
import { partsUndone, unmentionedTests } from '../../../core/tasks/making/unrequested.ts';
import { fileOf, idsWith, isNamedBy, testOf, type SuiteRun } from '../../../core/tasks/outcomes.ts';
import { abridged } from '../../../core/text.ts';
import { readCached, writeJson } from '../../system/files.ts';
import { withScratch, type Sandbox } from '../../system/sandbox/folders.ts';
import { openChecker, proofsDirOf, type Checker } from '../checker.ts';
import { readDefinition } from '../definition.ts';
import { proveFully, refuseUnusable, rememberProof, type Findings } from '../proof.ts';
import { makePrivate } from '../sharing.ts';
import { checkCommand, runSuite } from '../suite.ts';
import { createFolder, withContents, type Tree } from '../tree.ts';
import { writeCandidate, type Candidate, type Measured } from './candidate.ts';
import { surroundingsOf, type Survey } from './health.ts';
import type { Project } from './project.ts';

const UNMEASURED: Measured = {
  prompt: 'unknown',
  fails: ['unknown'],
  ignore: [],
  heldBack: [],
  isSuiteSlow: false,
};
/** Each part of a fix costs a run. Where that takes longer, the title in the prompt has to ask for the test. */
const MAX_SECONDS_FOR_PARTS = 60;
const MAX_NAMES = 300;
const MAX_LOG_CHARACTERS = 20_000;
/** Raise it when a candidate that was dropped might now be kept. */
const PROVER_VERSION = 3;

const StoredDrop = z.object({
  dropped: z.custom<Reason>((reason) => Object.hasOwn(REASONS, String(reason))),
  error: z.string().optional(),
  output: z.string().optional(),
});

/** A candidate that the tests catch. */
interface Caught {
  candidate: Candidate;
  checker: Checker;
  control: SuiteRun;
  broken: SuiteRun;
}

interface Proved {
  candidate: Candidate;
  checker: Checker;
  measured: Measured;
  findings: Findings;
}

/** `existing` names a task that is already in the project. */
export type Outcome = Proved | Dropped | { existing: string };

/** Tries candidates, first cheaply and then in full. What it drops is not tried again in the same surroundings. */
export class Prover {
  readonly flaky = new Set<string>();
  readonly #controls = new Map<string, Promise<SuiteRun>>();
  #surroundings: Promise<string> | undefined;

  constructor(
    readonly project: Project,
    readonly sandbox: Sandbox,
    private readonly survey: Promise<Survey>,
    readonly signal: AbortSignal,
  ) {}

  hasTask(name: string): boolean {
    return existsSync(this.#folderOf(name));
  }

  /** `amend` may give a candidate its request, once the tests are known to catch it. */
  async prove(candidate: Candidate, amend?: (candidate: Candidate) => Promise<Candidate>): Promise<Outcome> {
    if (this.hasTask(candidate.name)) return { existing: candidate.name };
    const known = amend ? undefined : await this.#earlierDrop(candidate, 'finish');
    const caught = known ?? (await this.screen(candidate));
    if ('dropped' in caught) return caught;
    const fair = (isAskedTooBriefly(caught) && candidate.unasked) || candidate;
    return this.#finish({ ...caught, candidate: (await amend?.(fair)) ?? fair });
  }

  /** Runs the tests once without the break and once with it. */
  screen(candidate: Candidate): Promise<Caught | Dropped> {
    return this.#unlessDropped(candidate, 'screen', async () => {
      const checker = await this.#checkerOf(candidate, UNMEASURED);
      const shared = await checker.sharedAnswer();
      if (shared) return { dropped: 'the fix can be read in a dependency', error: shared, output: shared };
      await refuseUnusable(checker);
      const control = await this.#control(checker, 1);
      const fault = faultOfControl(control);
      if (fault) return droppedFor(fault, control);

      // A break often makes a loop endless, and is not worth the full time limit.
      const broken = await checker.runAll(checker.start, this.signal, 20 + 5 * control.seconds);
      if (broken.limitReached) return { dropped: 'the tests do not end with the break' };
      const passing = idsWith(control, 'passed');
      if (failingAtStart(broken, passing).length === 0) {
        // The tests that would have noticed may be among those that fail anyway.
        const isSuspect = candidate.changes && idsWith(control, 'failed').length > 0;
        return isSuspect
          ? droppedFor(whyItFails(control), control)
          : { dropped: 'no test fails with the break' };
      }
      // Only a commit on its own tree starts from code that somebody really had.
      const isTooBroken = candidate.changes
        ? !candidate.parent && broken.failedStep
        : !idsWith(broken, 'failed').some((id) => control.outcomes.get(id) === 'passed');
      if (isTooBroken) return { dropped: 'the code no longer loads', output: logOf(broken) };
      return { candidate, checker, control, broken };
    });
  }

  /** Puts a task in the project. */
  async keep({ candidate, checker, measured, findings }: Proved): Promise<void> {
    const isSuiteSlow = (await this.survey).isSlow;
    const folder = this.#folderOf(candidate.name);
    await createFolder(folder, (dir) => {
      if (candidate.request?.kind === 'session') makePrivate(dir);
      writeCandidate(dir, candidate, { ...measured, isSuiteSlow }, this.project);
    });
    await rememberProof({ ...checker, hash: (await readDefinition(folder)).task.hash }, findings);
  }

  #finish({ candidate, checker, control, broken }: Caught): Promise<Proved | Dropped> {
    return this.#unlessDropped(candidate, 'finish', async () => {
      const allInView: Dropped = {
        dropped: candidate.changes
          ? 'no failing test can be hidden, so special-casing the others would pass'
          : 'only one test fails with the break, so none can be hidden',
      };
      // This is common, and is known without another run.
      const toHide = candidate.request ? undefined : candidate.holdBack;
      if (toHide && (await toHide(failingAtStart(broken, idsWith(control, 'passed')))).length === 0)
        return allInView;
      const again = await this.#control(checker, 2);
      const unsound = await this.#testsToIgnore(candidate, control, again);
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
      if (fails.length + ignore.length > MAX_NAMES) return { dropped: 'too many tests fail with the break' };

      const { spec } = checker;
      const heldBack = (await toHide?.(failing)) ?? [];
      const held = await this.#missingWithout(heldBack, checker, passing);
      const isHalfShown = failing.some((id) => held.has(id)) && failing.some((id) => !held.has(id));
      if (toHide && !isHalfShown) return allInView;
      const isShown = (id: string) => !held.has(id);
      const shown = nameFailures(failing.filter(isShown), passing.filter(isShown));
      const failingFiles = spec.tests.filter((test) =>
        shown.some((id) => fileOf(id) === relative(spec.directory, test)),
      );
      // With a request, naming test files would say where the hidden tests are.
      const tests = candidate.request ? [] : failingFiles.length > 0 ? failingFiles : spec.tests;
      const check = checkCommand({ ...spec, tests });
      const titles = (ids: string[]) => titlesOf(candidate.changes?.tests ?? [], ids, spec.directory);
      const inView = candidate.request ? [] : titles(failing.filter(isShown));
      const hidden = titles(failing).filter((title) => !inView.includes(title));
      const service = spec.before_tests;
      const prompt = candidate.request
        ? requestPrompt(candidate.request, check, { hidden, service })
        : failingTestsPrompt(shown, check, { ignore, hidden, service });
      const measured = { ...UNMEASURED, prompt, fails, ignore, heldBack };
      // The start differs from the one that was run only in its tests, which are put back.
      const final = await this.#checkerOf(candidate, measured);
      return {
        candidate,
        checker: final,
        measured,
        findings: await proveFully(final, { control, again, broken }, this.signal),
      };
    });
  }

  async #unlessDropped<Result extends object>(
    candidate: Candidate,
    stage: 'screen' | 'finish',
    work: () => Promise<Result | Dropped>,
  ): Promise<Result | Dropped> {
    const result =
      (await this.#earlierDrop(candidate, stage)) ??
      (await work().catch((error: unknown): Dropped => {
        if (!(error instanceof InputError)) throw error;
        return {
          dropped: 'the proof does not hold',
          error: error.message.split('\n', 1)[0],
          output: error.message,
        };
      }));
    if ('dropped' in result && !result.isRemembered && !result.mayBeChance)
      writeJson(await this.#recordOf(candidate, stage), result);
    return result;
  }

  async #earlierDrop(candidate: Candidate, stage: string): Promise<Dropped | undefined> {
    const drop = readCached(await this.#recordOf(candidate, stage), StoredDrop);
    return drop && { ...drop, isRemembered: true };
  }

  async #recordOf(
    { name, commit, configuration, build, tests, request }: Candidate,
    stage: string,
  ): Promise<string> {
    const surroundings = await (this.#surroundings ??= surroundingsOf(this.project, this.sandbox));
    const asked = stage === 'finish' ? (request?.text ?? null) : null;
    const key = hashValue([
      PROVER_VERSION,
      surroundings,
      name,
      commit,
      configuration ?? null,
      tests,
      stage,
      asked,
      ...(build ? [build] : []),
    ]);
    return join(proofsDirOf(this.sandbox), 'dropped', `${key}.json`);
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
    const parts = suspects.size > 0 ? partsUndone(changes.sources) : [];
    if (parts.length * control.seconds > MAX_SECONDS_FOR_PARTS) return [];
    const { spec, clean } = checker;
    const tests = spec.tests.filter((test) =>
      failing.some((id) => fileOf(id) === relative(spec.directory, test)),
    );
    const failuresWith = async (undone: { path: string; text: string }[], builtAs?: Tree) => {
      const tree = withContents(clean, new Map(undone.map(({ path, text }) => [path, text])));
      const suite = { ...spec, tests, builtAs, timeout_seconds: 20 + 5 * control.seconds };
      return notPassed(await runSuite(suite, tree, this.sandbox, this.signal), failing);
    };
    // If the tests miss the fix though the build has it, they read the source, and no part needs a build of its own.
    const withoutFix = changes.sources.map(({ path, oldText }) => ({ path, text: oldText }));
    const readsSource =
      spec.build && parts.length > 2 && (await failuresWith(withoutFix, clean)).length === failing.length;
    const found = new Set<string>();
    for (const part of parts) {
      const failed = await failuresWith([part], readsSource ? clean : undefined);
      if (failed.every((id) => suspects.has(id))) for (const id of failed) found.add(id);
      if (found.size === suspects.size) break;
    }
    return [...found].sort();
  }

  /** Those that fail without the break, and those that have ever been seen to waver. */
  async #testsToIgnore({ commit }: Candidate, control: SuiteRun, again: SuiteRun): Promise<string[]> {
    const surveyed = new Map(commit === this.project.head ? (await this.survey).outcomes : []);
    const inBoth = [...control.outcomes].flatMap(([id, outcome]) =>
      (surveyed.get(id) ?? outcome) === outcome ? [] : [id],
    );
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
    const key = JSON.stringify([
      checker.spec.commit,
      checker.spec.configuration,
      checker.spec.build,
      checker.spec.tests,
      checker.leftOut,
      round,
    ]);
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

function isAskedTooBriefly({
  candidate: { request, size, changes },
  checker,
  control,
  broken,
}: Caught): boolean {
  if (!request || !changes) return false;
  const failing = failingAtStart(broken, idsWith(control, 'passed'));
  const changed = titlesOf(changes.tests, failing, checker.spec.directory);
  // The old tests of a file that no longer loads ask for nothing new, and never ran.
  const ran = new Set(
    failing.filter((id) => broken.outcomes.has(id)).map((id) => testOf(id).split('::').at(-1)),
  );
  return saysTooLittle(request.text, size.lines, Math.max(changed.length, ran.size));
}

function faultOfControl(control: SuiteRun): Reason | undefined {
  if (control.failedStep)
    return `${control.failedStep === 'build' ? 'the build' : '"before_tests"'} fails without the break`;
  if (control.limitReached) return 'the tests reach the time or output limit';
  if (control.planted.includes('passed')) return 'the checker cannot fail';
  return idsWith(control, 'passed').length > idsWith(control, 'failed').length
    ? undefined
    : whyItFails(control);
}

function whyItFails(control: SuiteRun): Reason {
  if (wantsPackage(control)) return 'the tests import something that is not installed or built';
  if (wantsService(control)) return 'the tests need a service';
  if (wantsNetwork(control)) return 'the tests need the network';
  return /No tests? (files )?found/i.test(control.output)
    ? 'the runner finds no test in the changed files'
    : 'the tests fail without the break';
}

const logOf = ({ output }: SuiteRun) => abridged(output, MAX_LOG_CHARACTERS);

function droppedFor(dropped: Reason, run: SuiteRun): Dropped {
  const mayBeChance = run.limitReached === 'time' || looksStarved(run);
  return { dropped, error: firstError(run), output: logOf(run), mayBeChance };
}
