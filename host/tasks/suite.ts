import { randomBytes } from 'node:crypto';
import { lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { printable } from '../../core/printable.ts';
import { sortCases, type SuiteRun, type TestCase } from '../../core/tasks/outcomes.ts';
import { shellQuote } from '../../core/text.ts';
import { MEGABYTE } from '../system/files.ts';
import { runSandboxed } from '../system/sandbox/command.ts';
import { withScratch, type Sandbox } from '../system/sandbox/folders.ts';
import { prepareTree } from './dependencies/build-cache.ts';
import type { Setup } from './dependencies/dependency.ts';
import { missedCopyNote } from './dependencies/node.ts';
import { RUNNERS } from './runners/index.ts';
import type { Job, Prepared, Selection } from './runners/runner.ts';
import { writeTree, type Tree } from './tree.ts';

const MAX_REPORT_BYTES = 32 * MEGABYTE;

/** Each file that is kept from change costs the sandbox a mount. */
const MAX_READ_ONLY_FILES = 100;

/** Test files, and how to run them. */
export type Suite = Setup & {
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
  const check = [
    ...assignments(setup),
    runner.check(selectionOf(setup), setup.suite ?? runner.usualTests),
  ].join(' ');
  // In a subshell, because the model's shell keeps its working directory between commands.
  return setup.directory === '.' ? check : `(cd ${shellQuote(setup.directory)} && ${check})`;
}

function selectionOf({ command, options = [], directory, tests }: Omit<Suite, 'timeout_seconds'>): Selection {
  return { command, options, tests: tests.map((test) => relative(directory, test)) };
}

/** Made inside the sandbox's shell, since a variable can change what a program outside it does. */
function assignments({ env = {} }: Setup): string[] {
  return Object.entries(env).map(([name, value]) => `${name}=${shellQuote(value)}`);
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
    const { env, readable, hidden } = await prepareTree(suite, tree, sandbox, { dir, home, signal });
    // A Rust file that held tests may be gone from a trial's tree.
    const tests = suite.tests.filter((test) => tree.files.has(test));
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
    const command = [...assignments(suite).map((each) => `export ${each}`), prepared.command].join('\n');
    // As a file, because the names of a whole suite may not fit in one argument. It is read and then removed.
    const script = join(temporary, 'run.sh');
    writeFileSync(script, `rm ${shellQuote(script)}\n${command}\n`);
    const began = performance.now();
    const { exitCode, limitReached, stdout, stderr } = await runSandboxed(
      `. ${shellQuote(script)}`,
      sandbox,
      {
        cwd: job.cwd,
        env: { ...env, HOME: home, TMPDIR: temporary, LANG: LOCALE },
        input: job.key,
        writable: [dir, home, temporary],
        readOnly: guarded.slice(0, MAX_READ_ONLY_FILES).map((test) => join(dir, test)),
        readable: [...readable, job.driverDir],
        hidden,
        localPorts: suite.allow_local_ports ?? false,
        timeoutMs: suite.timeout_seconds * 1000,
        signal,
      },
    );
    const seconds = (performance.now() - began) / 1000;
    // A runner that was killed did not write the report that it left.
    const cases = exitCode === null || exitCode > 128 ? [] : await readReport(prepared, job);
    const details = cases.flatMap(({ id, detail }) => (detail && !id.includes(job.plant) ? [detail] : []));
    const output = printable([stdout, stderr, ...details].join('\n').slice(-MEGABYTE)).replaceAll(
      `${dir}/`,
      '',
    );
    return {
      ...sortCases(cases, job.plant, job.cwd),
      exitCode,
      limitReached,
      output: output + missedCopyNote(output, hidden),
      seconds,
    };
  });
}

const LOCALE = process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8';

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
