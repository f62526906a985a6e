import { ExplainedError, type Cause } from '../../../core/errors.ts';
import { lastWords, wantsNetwork } from '../../../core/tasks/judge.ts';
import { offerLocalPorts, wantsLocalPorts } from '../../../core/tasks/local-ports.ts';
import { idsWith, someOf, type SuiteRun } from '../../../core/tasks/outcomes.ts';
import { plural } from '../../../core/text.ts';
import type { Sandbox } from '../../system/sandbox/folders.ts';
import { runSuite } from '../suite.ts';
import type { Project } from './project.ts';

const SURVEY_SECONDS = 120;
/** With more failures than this the set-up is likelier at fault than a few odd tests. */
const TOLERATED_SHARE = 0.2;

/** Runs the whole suite once, as a grader would. Throws if it is in no state to make tasks from. */
export async function surveySuite(
  { setup, setupFile, repository, head, tree, layout }: Project,
  sandbox: Sandbox,
  signal: AbortSignal,
): Promise<{ run: SuiteRun; warning?: Cause }> {
  const { directory } = repository;
  const suite = { ...setup, commit: head, directory, tests: layout.tests, timeout_seconds: SURVEY_SECONDS };
  const run = await runSuite(suite, tree, sandbox, signal);
  if (run.buildFailed) {
    throw new ExplainedError({
      problem: `The build, \`${setup.build}\`, fails in the sandbox at commit ${head.slice(0, 8)}.${lastWords(run)}`,
      remedy: `Correct "build" in ${setupFile}, or take it out if the tests need none. \`calibrate init\` writes that file.`,
    });
  }
  if (run.limitReached) {
    const problem = `The whole suite reached the ${run.limitReached} limit, so it was not checked as a whole.`;
    return {
      run,
      warning: {
        problem,
        remedy: 'Each task is graded by its own tests and those that reach the changed files.',
      },
    };
  }
  const [passed, failed] = [idsWith(run, 'passed'), idsWith(run, 'failed')];
  if (failed.length === 0 && passed.length > 0) return { run };

  const total = passed.length + failed.length;
  const count = `${failed.length} of ${plural(total, 'test')} fail at commit ${head.slice(0, 8)}`;
  const finding = total === 0 ? `${setup.runner} reported no test` : `${count} (${someOf(failed)})`;
  const isOffline = wantsNetwork(run);
  const problem = isOffline
    ? `The suite seems to need the network, which the sandbox does not have: ${finding}.`
    : `The suite does not pass in the sandbox: ${finding}.`;
  const isTolerable = total > 0 && failed.length <= total * TOLERATED_SHARE;
  if (!setup.allow_local_ports && wantsLocalPorts(run)) {
    const cause = {
      problem: `The suite listens on a port, which the sandbox refuses: ${finding}.`,
      remedy: `${isTolerable ? 'They are left out. ' : ''}${offerLocalPorts(setupFile)}`,
    };
    if (isTolerable) return { run, warning: cause };
    throw new ExplainedError(cause);
  }
  if (isTolerable)
    return {
      run,
      warning: { problem, remedy: 'They are left out; mend and commit them to have them count.' },
    };
  throw new ExplainedError({
    problem: problem + lastWords(run),
    remedy: isOffline
      ? `Have those tests skip themselves when offline, or leave their files out under "tests" in ${setupFile}.`
      : `Install the dependencies, make the suite pass and commit. In ${setupFile}, "build" makes what the tests import, "empty_folders" are ignored folders that they write to, "dependencies" are ignored files that they read, and "tests" can leave files out.`,
  });
}
