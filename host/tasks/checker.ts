import { relative } from 'node:path';
import type { SuiteRun } from '../../core/tasks/outcomes.ts';
import type { TaskSpec } from '../../core/tasks/task-file.ts';
import type { Sandbox } from '../system/sandbox/folders.ts';
import { withTestsPutBack, type Materials } from './materials.ts';
import { RUNNERS } from './runners/index.ts';
import { runSuite } from './suite.ts';
import { overlay, type Tree } from './tree.ts';

/** A graded task's tests, ready to run on any version of its tree. */
export interface Checker extends Materials {
  name: string;
  spec: TaskSpec;
  /** These two as they appear in the ids of tests. */
  visibleTests: string[];
  hiddenTests: string[];
  runVisible(tree: Tree, signal?: AbortSignal): Promise<SuiteRun>;
  runAll(tree: Tree, signal?: AbortSignal, timeoutSeconds?: number): Promise<SuiteRun>;
}

export function createChecker(name: string, spec: TaskSpec, materials: Materials, sandbox: Sandbox): Checker {
  const hiddenTests = [...materials.hidden.files.keys()].filter((path) => RUNNERS[spec.runner].canRun(path));
  const all = { ...spec, tests: [...spec.tests, ...hiddenTests] };
  return {
    ...materials,
    name,
    spec,
    visibleTests: spec.tests.map((path) => relative(spec.directory, path)),
    hiddenTests: hiddenTests.map((path) => relative(spec.directory, path)),
    runVisible: (tree, signal) =>
      runSuite({ ...spec, tests: spec.tests.filter((path) => tree.files.has(path)) }, tree, sandbox, signal),
    async runAll(tree, signal, timeout_seconds = spec.timeout_seconds) {
      const graded = spec.format === 2 ? await withTestsPutBack(tree, materials) : tree;
      return runSuite({ ...all, timeout_seconds }, overlay(graded, materials.hidden), sandbox, signal);
    },
  };
}
