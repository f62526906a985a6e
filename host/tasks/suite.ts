import { randomBytes } from 'node:crypto';
import { lstatSync, mkdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { sortCases, type SuiteRun, type TestCase } from '../../core/tasks/outcomes.ts';
import { printable, shellQuote } from '../../core/text.ts';
import { MEGABYTE } from '../system/files.ts';
import { runSandboxed } from '../system/sandbox/command.ts';
import { withScratch, type Sandbox } from '../system/sandbox/folders.ts';
import { attachDependencies, findDependencies } from './dependencies/index.ts';
import type { Setup } from './dependencies/dependency.ts';
import { RUNNERS } from './runners/index.ts';
import type { Job, Runner } from './runners/runner.ts';
import { writeTree, type Tree } from './tree.ts';

const MAX_REPORT_BYTES = 32 * MEGABYTE;

/** Test files, and how to run them. */
export type Suite = Setup & { tests: string[]; timeout_seconds: number };

/** The shell command with which a person or a model runs the tests, from the top of a workspace. */
export function checkCommand({ runner, command, directory, tests }: Omit<Suite, 'timeout_seconds'>): string {
  const check = RUNNERS[runner].check({ command, tests: tests.map((test) => relative(directory, test)) });
  // In a subshell, because the model's shell keeps its working directory between commands.
  return directory === '.' ? check : `(cd ${shellQuote(directory)} && ${check})`;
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
    const dependencies = await findDependencies(suite, [...tree.files.keys()], sandbox);
    await writeTree(tree, dir);
    const { env, readable, hidden } = attachDependencies(dependencies, sandbox, dir, home);
    const job: Job = {
      cwd: join(dir, suite.directory),
      tests: suite.tests.map((test) => relative(suite.directory, test)),
      command: suite.command,
      driverDir: folder('driver'),
      reportFile: join(home, 'report'),
      plant: `test_${randomBytes(8).toString('hex')}`,
      key: randomBytes(32).toString('hex'),
    };
    const runner = RUNNERS[suite.runner];
    const began = performance.now();
    const { exitCode, limitReached, stdout, stderr } = await runSandboxed(runner.prepare(job), sandbox, {
      cwd: job.cwd,
      env: { ...env, HOME: home, TMPDIR: temporary, LANG: LOCALE },
      input: job.key,
      writable: [dir, home, temporary],
      readOnly: suite.tests.map((test) => join(dir, test)),
      readable: [...readable, job.driverDir],
      hidden,
      localPorts: suite.allow_local_ports ?? false,
      timeoutMs: suite.timeout_seconds * 1000,
      signal,
    });
    const seconds = (performance.now() - began) / 1000;
    // A runner that was killed did not write the report that it left.
    const cases = exitCode === null || exitCode > 128 ? [] : await readReport(runner, job);
    const details = cases.flatMap(({ id, detail }) => (detail && !id.includes(job.plant) ? [detail] : []));
    const output = printable([stdout, stderr, ...details].join('\n').slice(-MEGABYTE)).replaceAll(
      `${dir}/`,
      '',
    );
    return { ...sortCases(cases, job.plant, job.cwd), exitCode, limitReached, output, seconds };
  });
}

const LOCALE = process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8';

/** The code under test could reach the report, so one that is odd in any way counts as none. */
async function readReport(runner: Runner, job: Job): Promise<TestCase[]> {
  try {
    const stats = lstatSync(job.reportFile);
    if (!stats.isFile() || stats.size > MAX_REPORT_BYTES) return [];
    return await runner.parse(readFileSync(job.reportFile, 'utf8'), job);
  } catch {
    return [];
  }
}
