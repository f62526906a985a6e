import type { TestCase } from '../../../core/tasks/outcomes.ts';

export type Language = 'python' | 'node';

/** Which tests to run. Their paths are relative to the working directory. */
export interface Selection {
  tests: string[];
  /** The task's own "command", if it has one. */
  command: string | undefined;
}

/** One sandboxed run of some tests, in a tree that is thrown away afterwards. */
export interface Job extends Selection {
  cwd: string;
  /** A read-only folder outside the tree, for the runner's own scripts. */
  driverDir: string;
  reportFile: string;
  /** A random name for the tests that are planted to fail. */
  plant: string;
  /** Given to the command on stdin, so that a driver can seal its report. */
  key: string;
}

export interface Runner {
  languages(command: string | undefined): Language[];
  /** Whether it needs the project's installed packages even for a task that names no commit. */
  needsPackages: boolean;
  /** Patterns for a repository's test files, from the folder where they are run. */
  usualTests: string[];
  /** Whether a file in hidden/ is one to run, rather than a helper or data. */
  canRun(path: string): boolean;
  /** The shell command with which a person or a model runs the tests. */
  check(selection: Selection): string;
  /** Plants the failing tests, and gives the shell command that writes the report. */
  prepare(job: Job): string;
  /** Throws if the report is not one that the runner wrote. */
  parse(report: string, job: Job): TestCase[] | Promise<TestCase[]>;
}
