import { rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { ExplainedError } from '../../core/errors.ts';
import { hashValue } from '../../core/hash.ts';
import { foundDiskFull, lastWords } from '../../core/tasks/judge.ts';
import type { SuiteRun } from '../../core/tasks/outcomes.ts';
import type { TaskSpec } from '../../core/tasks/task-file.ts';
import { listFolder } from '../system/files.ts';
import { cachePath } from '../system/paths.ts';
import type { Sandbox } from '../system/sandbox/folders.ts';
import { dependenciesKey } from './dependencies/index.ts';
import { withTestsPutBack, type Materials } from './materials.ts';
import { RUNNERS } from './runners/index.ts';
import { runSuite } from './suite.ts';
import type { Task } from './task.ts';
import { overlay, type Tree } from './tree.ts';

/** A repair has at least this many times as long as the control needed. */
export const SLOWNESS_ALLOWED = 3;

/** A graded task's tests, ready to run on any version of its tree. */
export interface Checker extends Materials, Pick<Task, 'name' | 'hash'> {
  spec: TaskSpec;
  /** The task's own test files, hidden or not. */
  ownTests: string[];
  /** These two as they appear in the ids of tests. */
  visibleTests: string[];
  hiddenTests: string[];
  /** Runs the tests as `tree` has them. */
  runVisible(tree: Tree, signal?: AbortSignal): Promise<SuiteRun>;
  /** Runs the task's own tests as they are graded, whatever `tree` has in their place. */
  runAll(tree: Tree, signal?: AbortSignal, timeoutSeconds?: number): Promise<SuiteRun>;
  /** The same for any test files of the clean tree. */
  runFiles(files: string[], tree: Tree, signal?: AbortSignal, timeoutSeconds?: number): Promise<SuiteRun>;
  dependenciesKey(): Promise<string>;
  /** Where proofs and controls are remembered. In format 2 each project has its own, to forget them together. */
  proofsDir: string;
}

export function createChecker(
  { name, hash }: Task,
  spec: TaskSpec,
  materials: Materials,
  sandbox: Sandbox,
): Checker {
  const inFolder = [...materials.hidden.files.keys()].filter((path) => RUNNERS[spec.runner].canRun(path));
  const ownTests = [...spec.tests, ...inFolder];
  // A file that only holds some tests back also has tests that the model saw.
  const isWhollyHidden = (path: string) =>
    !spec.breaks.some(({ file, patch }) => patch !== undefined || file === path);
  const hiddenTests = [...inFolder, ...(spec.format === 2 ? spec.hidden.filter(isWhollyHidden) : [])];
  const runFiles: Checker['runFiles'] = async (
    tests,
    tree,
    signal,
    timeout_seconds = spec.timeout_seconds,
  ) => {
    const graded = spec.format === 2 ? await withTestsPutBack(tree, materials) : tree;
    const suite = { ...spec, tests, timeout_seconds, guarded: ownTests };
    return runSuite(suite, overlay(graded, materials.hidden), sandbox, signal);
  };
  return {
    ...materials,
    name,
    hash,
    spec,
    ownTests,
    visibleTests: spec.tests.map((path) => relative(spec.directory, path)),
    hiddenTests: hiddenTests.map((path) => relative(spec.directory, path)),
    runVisible: (tree, signal) => runSuite(spec, tree, sandbox, signal),
    runAll: (...args) => runFiles(ownTests, ...args),
    runFiles,
    proofsDir: spec.format === 2 ? cachePath('proofs', hashValue(sandbox.projectDir)) : cachePath('proofs'),
    dependenciesKey: () => dependenciesKey(spec, [...materials.clean.files.keys()], sandbox),
  };
}

/** A test that has stopped passing is in the suites of the project's other tasks too, so all are proved afresh. */
export function forgetProofs({ proofsDir }: Checker): void {
  for (const folder of ['tasks', 'suites'].map((name) => join(proofsDir, name)))
    for (const name of listFolder(folder))
      if (name.endsWith('.json')) rmSync(join(folder, name), { force: true });
}

/** Thrown in place of a grade, so that nothing is held against the arm. */
export function brokenControl({ name }: Checker, control: SuiteRun, reason: string): ExplainedError {
  return new ExplainedError({
    problem: `The clean control of the task ${name} no longer passes, so nothing can be graded. ${reason}${lastWords(control)}`,
    remedy: foundDiskFull(control)
      ? 'Free some space on the temporary disk, then run again.'
      : control.limitReached === 'time'
        ? 'Run again when this machine is less busy. The trials are kept.'
        : 'Put the interpreter and the dependencies back as they were when the run began, then run again. If a test has stopped passing for good, as on a date, run `calibrate cancel` and `calibrate tasks check`, then start again.',
  });
}
