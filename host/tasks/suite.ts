import { randomBytes } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { printable } from '../../core/printable.ts';
import { sortCases, type SuiteRun, type TestCase } from '../../core/tasks/outcomes.ts';
import { shellQuote } from '../../core/text.ts';
import { MEGABYTE } from '../system/files.ts';
import { runSandboxed } from '../system/sandbox/command.ts';
import { withScratch, type Sandbox } from '../system/sandbox/folders.ts';
import { prepareTree, sandboxEnvironment, type BuiltAs } from './build.ts';
import type { Setup } from './dependencies/dependency.ts';
import { missedCopyNote } from './dependencies/node.ts';
import { RUNNERS } from './runners/index.ts';
import type { Job, Prepared, Selection } from './runners/runner.ts';
import { writeTree, type Tree } from './tree.ts';

const NOT_STARTED = 'before_tests failed';
const MAX_REPORT_BYTES = 32 * MEGABYTE;

/** Each file that is kept from change costs the sandbox a mount. */
const MAX_READ_ONLY_FILES = 100;

/** Test files, and how to run them. */
export type Suite = Setup &
  BuiltAs & {
    tests: string[];
    timeout_seconds: number;
    /** Those of `tests` that are kept from change even when there are too many for all to be. */
    guarded?: string[];
  };

/**
 * The shell command with which a person or a model runs the tests, from the top of a workspace.
 * Without `tests` it runs them all.
 */
export function checkCommand(
  setup: Omit<Suite, 'timeout_seconds'> & { suite?: string[] | undefined },
): string {
  const runner = RUNNERS[setup.runner];
  const { build, before_tests, directory } = setup;
  const steps = [
    ...(directory === '.' ? [] : [`cd ${shellQuote(directory)}`]),
    ...[build, before_tests].flatMap((step) => (step ? asStep(step) : [])),
    runner.check(selectionOf(setup), setup.suite ?? runner.usualTests),
  ].join(' && ');
  // In a subshell, because the model's shell keeps its working directory between commands.
  return directory === '.' ? steps : `(${steps})`;
}

function selectionOf({ command, options = [], directory, tests }: Omit<Suite, 'timeout_seconds'>): Selection {
  return { command, options, tests: tests.map((test) => relative(directory, test)) };
}

/** A command of the user's, such that it can stand between two && and leaves the shell as it was. */
function asStep(command: string): string {
  const isPlain = /^([\w .:/$=@-]|&&)+$/.test(command) && !/\b(cd|exit|exec|export)\b/.test(command);
  return isPlain ? command : `sh -c ${shellQuote(command)}`;
}

/** Runs the tests on a fresh copy of `tree`, in the sandbox. */
export function runSuite(
  suite: Suite,
  tree: Tree,
  sandbox: Sandbox,
  signal?: AbortSignal,
): Promise<SuiteRun> {
  return withScratch(sandbox, async (scratch) => {
    const folder = (name: string) => {
      mkdirSync(join(scratch, name));
      return join(scratch, name);
    };
    const [dir, home, temporary] = [folder('work'), folder('home'), folder('tmp')];
    await writeTree(tree, dir);
    const began = performance.now();
    const seconds = () => (performance.now() - began) / 1000;
    const { access, failedBuild } = await prepareTree(suite, tree, sandbox, { dir, home, signal });
    const outputOf = (...texts: string[]) => {
      const output = printable(texts.join('\n').slice(-MEGABYTE)).replaceAll(`${dir}/`, '');
      return output + missedCopyNote(output, access.hidden);
    };
    // A Rust file that held tests may be gone from a trial's tree.
    const tests = suite.tests.filter((test) => (tree.files.get(test) ?? 'link') !== 'link');
    const altered = suite.build && (await firstAltered(tests, tree, dir));
    if (failedBuild || altered) {
      const { exitCode = null, limitReached = null, stdout = '', stderr = '' } = failedBuild ?? {};
      const output = outputOf(stdout, stderr, altered ? `The test file ${altered} was changed.` : '');
      return {
        outcomes: new Map(),
        planted: [],
        failedStep: 'build',
        exitCode,
        limitReached,
        output,
        seconds: seconds(),
      };
    }
    const guarded = [...new Set([...(suite.guarded ?? []).filter((test) => tests.includes(test)), ...tests])];
    const job: Job = {
      ...selectionOf({ ...suite, tests }),
      cwd: join(dir, suite.directory),
      driverDir: folder('driver'),
      reportFile: join(home, 'report'),
      plant: `test_${randomBytes(8).toString('hex')}`,
      key: randomBytes(32).toString('hex'),
    };
    const prepared = RUNNERS[suite.runner].prepare(job);
    // Its standard input is closed, since that holds the key. Its output is shown only if it fails.
    const log = shellQuote(join(temporary, 'before-tests.log'));
    const before = `sh -c ${shellQuote(suite.before_tests ?? '')} </dev/null >${log} 2>&1 || { cat ${log}; echo ${NOT_STARTED}; exit 1; }`;
    const command = suite.before_tests ? `${before}\n${prepared.command}` : prepared.command;
    // As a file, because the names of a whole suite may not fit in one argument. It is read and then removed.
    const script = join(temporary, 'run.sh');
    writeFileSync(script, `rm ${shellQuote(script)}\n${command}\n`);
    const { exitCode, limitReached, stdout, stderr } = await runSandboxed(
      `. ${shellQuote(script)}`,
      sandbox,
      {
        ...access,
        cwd: job.cwd,
        env: sandboxEnvironment(access.env, home, temporary),
        input: job.key,
        writable: [dir, home, temporary],
        readOnly: guarded.slice(0, MAX_READ_ONLY_FILES).map((test) => join(dir, test)),
        readable: [...access.readable, job.driverDir],
        timeoutMs: suite.timeout_seconds * 1000,
        signal,
      },
    );
    // A runner that was killed did not write the report that it left.
    const cases = exitCode === null || exitCode > 128 ? [] : await readReport(prepared, job);
    const details = cases.flatMap(({ id, detail }) => (detail && !id.includes(job.plant) ? [detail] : []));
    const output = outputOf(stdout, stderr, ...details);
    const failedStep = cases.length === 0 && stdout.includes(NOT_STARTED) ? 'before_tests' : undefined;
    return {
      ...sortCases(cases, job.plant, job.cwd),
      failedStep,
      exitCode,
      limitReached,
      output,
      seconds: seconds(),
    };
  });
}

/** Tests are planted from outside the sandbox, so each file must still be what it was, and behind no link. */
async function firstAltered(tests: string[], tree: Tree, dir: string): Promise<string | undefined> {
  for await (const [test, content] of tree.read(tests)) {
    const path = join(dir, test);
    const isPlain = existsSync(path) && lstatSync(path).isFile() && realpathSync(path) === path;
    if (!isPlain || lstatSync(path).size !== content.length || !readFileSync(path).equals(content))
      return test;
  }
  return undefined;
}

/** The code under test could reach the report, so one that is odd in any way counts as none. */
async function readReport(prepared: Prepared, job: Job): Promise<TestCase[]> {
  try {
    const stats = lstatSync(job.reportFile);
    if (!stats.isFile() || stats.size > MAX_REPORT_BYTES) return [];
    return await prepared.parse(readFileSync(job.reportFile, 'utf8'));
  } catch {
    return [];
  }
}
