import { relative } from 'node:path';
import { hashValue } from '../../core/hash.ts';
import type { SuiteRun } from '../../core/tasks/outcomes.ts';
import type { TaskSpec } from '../../core/tasks/task-file.ts';
import { cachePath } from '../system/paths.ts';
import type { Sandbox } from '../system/sandbox/folders.ts';
import { readDefinition } from './definition.ts';
import { dependenciesKey } from './dependencies/index.ts';
import { gatherMaterials, sharedAnswer, withTestsPutBack, type Materials } from './materials.ts';
import { RUNNERS } from './runners/index.ts';
import { runSuite } from './suite.ts';
import type { Task } from './task.ts';
import { overlay, type Tree } from './tree.ts';

/** A graded task's tests, ready to run on any version of its tree. */
export interface Checker extends Materials, Pick<Task, 'name' | 'hash'> {
  spec: TaskSpec;
  /** The task's own test files, hidden or not. */
  ownTests: string[];
  /** Those that the model never sees, as they appear in the ids of tests. */
  hiddenTests: string[];
  /** Runs the task's own tests as they are graded, whatever `tree` has in their place. */
  runAll(tree: Tree, signal?: AbortSignal, timeoutSeconds?: number): Promise<SuiteRun>;
  /** The same for any test files of the clean tree. */
  runFiles(files: string[], tree: Tree, signal?: AbortSignal, timeoutSeconds?: number): Promise<SuiteRun>;
  dependenciesKey(): Promise<string>;
  sharedAnswer(): Promise<string | undefined>;
  /** Where proofs and controls are remembered. Each project has its own, to forget them together. */
  proofsDir: string;
}

export const proofsDirOf = ({ projectDir }: Sandbox) => cachePath('proofs', hashValue(projectDir));

/** Null for an ungraded task. */
export async function openChecker(dir: string, sandbox: Sandbox): Promise<Checker | null> {
  const definition = await readDefinition(dir);
  const { task, spec } = definition;
  return spec && createChecker(task, spec, await gatherMaterials(definition, sandbox.projectDir), sandbox);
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
  const hiddenTests = [...inFolder, ...spec.hidden.filter(isWhollyHidden)];
  const runFiles: Checker['runFiles'] = async (
    tests,
    tree,
    signal,
    timeout_seconds = spec.timeout_seconds,
  ) => {
    const graded = await withTestsPutBack(tree, materials);
    const suite = { ...spec, tests, timeout_seconds, guarded: ownTests };
    return runSuite(suite, overlay(graded, materials.hidden), sandbox, signal);
  };
  return {
    ...materials,
    name,
    hash,
    spec,
    ownTests,
    hiddenTests: hiddenTests.map((path) => relative(spec.directory, path)),
    runAll: (...args) => runFiles(ownTests, ...args),
    runFiles,
    proofsDir: proofsDirOf(sandbox),
    sharedAnswer: () => sharedAnswer(spec, materials, sandbox.projectDir),
    dependenciesKey: () => dependenciesKey(spec, [...materials.clean.files.keys()], sandbox),
  };
}
