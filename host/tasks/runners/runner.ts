import { createHmac } from 'node:crypto';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { TestCase } from '../../../core/tasks/outcomes.ts';
import { shellQuote } from '../../../core/text.ts';
import { FIXTURES_DIR } from '../../system/paths.ts';
import type { Tree } from '../tree.ts';

type Language = 'python' | 'node' | 'go' | 'rust';

/** Which tests to run. Their paths are relative to the working directory. */
export interface Selection {
  /** Empty for the whole suite, which only `check` is asked for. */
  tests: string[];
  /** The flags of the project's own test script. */
  options: string[];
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

/** How a compiled language builds a project's dependencies without its source. */
export interface Prebuild {
  /** The files that say what the dependencies are. */
  manifests: RegExp;
  /** Files that stand in for the source, and the shell command that builds them beside the manifests. */
  plan(
    tree: Tree,
    directory: string,
    options: string[],
  ): Promise<{ stubs: Map<string, string>; command: string }>;
  /** Gives one run a cache of its own, which it may write to. */
  share(from: string, to: string): void | Promise<void>;
}

export interface Runner {
  languages(command: string | undefined): Language[];
  /** Whether it needs the project's installed packages even for a task that names no commit. */
  needsPackages: boolean;
  /** Patterns for a repository's test files, from the folder where they are run. */
  usualTests: string[];
  /** Whether a file in hidden/ is one to run, rather than a helper or data. */
  canRun(path: string): boolean;
  /** The shell command with which a person or a model runs the tests. `suite` has patterns for all of them. */
  check(selection: Selection, suite: string[]): string;
  /** Plants the failing tests, and gives the shell command that writes the report. */
  prepare(job: Job): Prepared;
  prebuild?: Prebuild;
}

export interface Prepared {
  command: string;
  /** Throws if the report is not one that the runner wrote. */
  parse(report: string): TestCase[] | Promise<TestCase[]>;
}

/** Copies one of our scripts to where the sandbox can read it, and gives its path there. */
export function installDriver({ driverDir }: Job, name: string): string {
  copyFileSync(join(FIXTURES_DIR, 'drivers', name), join(driverDir, name));
  return join(driverDir, name);
}

/** For a command whose driver writes a keyed hash of the cases, a line break, and the cases as JSON. */
export function sealed({ key }: Job, command: string): Prepared {
  return {
    command,
    parse(report) {
      const [seal, body = ''] = report.split('\n');
      if (seal !== createHmac('sha256', key).update(body).digest('hex'))
        throw new Error('The seal is broken');
      return z.array(TestCase).parse(JSON.parse(body));
    },
  };
}

export function words(list: string[]): string {
  return list.map(shellQuote).join(' ');
}
