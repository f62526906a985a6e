import { ExplainedError } from '../../core/errors.ts';
import { lastWords, shortfall, type Standard } from '../../core/tasks/judge.ts';
import { someOf } from '../../core/tasks/outcomes.ts';
import type { Grade } from '../../core/trial.ts';
import type { Checker } from './checker.ts';
import { readEdits } from './edits.ts';
import { withContents } from './tree.ts';

/** Lays a trial's editable files over the broken start, adds the hidden tests and holds them to the standard. */
export async function gradeEdits(
  checker: Checker,
  standard: Standard,
  editsDir: string,
  signal?: AbortSignal,
): Promise<Grade> {
  const { contents, tests_changed, refused, ignored } = readEdits(editsDir);
  const tests_unchanged = tests_changed.length === 0;
  const failure = (reason: string, checker_returncode: number | null): Grade => ({
    passed: false,
    reason: reason + (ignored.length > 0 ? ` Only editable files are graded, not ${someOf(ignored)}.` : ''),
    tests_unchanged,
    checker_returncode,
  });
  if (!tests_unchanged) return failure(`The checker was changed or deleted: ${someOf(tests_changed)}.`, null);
  if (refused.length > 0) return failure(refused.slice(0, 3).join(' '), null);

  const run = await checker.runAll(withContents(checker.broken, contents), signal);
  const reason = shortfall(run, standard, checker.hiddenTests);
  // The runner's own status counts the planted and the ignored tests, which may fail in a run that passes.
  if (reason === null) return { passed: true, reason, tests_unchanged, checker_returncode: 0 };
  await confirmControl(checker, standard, signal);
  return failure(reason, run.exitCode);
}

/** A failure is held against an arm only if the clean tree still passes on this machine. */
async function confirmControl(checker: Checker, standard: Standard, signal?: AbortSignal): Promise<void> {
  const control = await checker.runAll(checker.clean, signal);
  const reason = shortfall(control, standard, checker.hiddenTests);
  if (reason === null) return;
  throw new ExplainedError({
    problem: `The clean control of the task ${checker.name} no longer passes, so nothing can be graded. ${reason}${lastWords(control)}`,
    remedy: 'Put the interpreter and the dependencies back as they were when the run began, then run again.',
  });
}
