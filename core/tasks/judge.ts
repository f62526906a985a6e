import * as z from 'zod';
import type { Cause } from '../errors.ts';
import { plural } from '../text.ts';
import { offerLocalPorts, wantsLocalPorts } from './local-ports.ts';
import {
  fileOf,
  idsWith,
  isNamedBy,
  isNamedExactly,
  OUTSIDE_TESTS,
  someOf,
  testOf,
  without,
  type SuiteRun,
} from './outcomes.ts';

/** What the clean control did, and so what a repair must do. */
export const Standard = z.object({
  passing: z.array(z.string()),
  planted_failures: z.number().int().nonnegative(),
  /** What the control failed. Where this is known, a repair may fail nothing else, not even what is no test. */
  failing: z.array(z.string()).optional(),
});
export type Standard = z.infer<typeof Standard>;

/** One case that `fails` picks out still counts when `ignore` names the test as a whole. */
export function standardOf(control: SuiteRun, ignore: string[], fails: string[] = []): Standard {
  const isPicked = (id: string) => fails.some((name) => name !== fileOf(id) && isNamedExactly(id, name));
  const isIgnored = (id: string) =>
    ignore.some((name) => isNamedExactly(id, name) || (isNamedBy(id, name) && !isPicked(id)));
  return {
    passing: idsWith(control, 'passed').filter((id) => !isIgnored(id)),
    planted_failures: plantedFailures(control),
    failing: idsWith(control, 'failed'),
  };
}

/** Why a run falls short of the standard, or null if it does not. */
export function whyItFails(run: SuiteRun, standard: Standard, hiddenTests: string[]): string | null {
  if (run.limitReached) return `The tests reached the grader's ${run.limitReached} limit.`;
  if (run.failedStep)
    return `The ${run.failedStep === 'build' ? 'build' : 'command before the tests'} failed.`;
  if (run.outcomes.size === 0) return 'The tests did not report.';
  if (run.planted.includes('passed')) return 'The planted test passed, so the assertions were disarmed.';
  const unmet = notPassed(run, standard.passing);
  const failed = unmet.filter((id) => run.outcomes.get(id) === 'failed');
  const visible = failed.filter((id) => !hiddenTests.includes(fileOf(id)));
  if (visible.length > 0) return `${plural(visible.length, 'test')} failed: ${someOf(visible)}.`;
  if (failed.length > 0) return `${plural(failed.length, 'hidden test')} failed: ${someOf(failed)}.`;
  if (unmet.length > 0) return `${plural(unmet.length, 'test')} did not report a pass: ${someOf(unmet)}.`;
  return plantedFailures(run) < standard.planted_failures ? 'The planted test did not report.' : null;
}

const DISK_FULL = /\b(ENOSPC|EDQUOT)\b|no space left|quota exceeded|disk (is )?full|no usable temporary dir/i;
const STARVED =
  /\b(ENOMEM|EAGAIN|ENFILE|SIGKILL|SIGTERM|Killed|Timeout(Error|Expired|Exception))\b|cannot allocate memory|temporarily unavailable|timed out|timeout (of|>)/i;

/** Whether a busy machine, a full disk or a kill could explain a run's failures. */
export function looksStarved(run: SuiteRun): boolean {
  return foundDiskFull(run) || STARVED.test(run.output);
}

export function foundDiskFull({ output }: SuiteRun): boolean {
  return DISK_FULL.test(output);
}

export function notPassed(run: SuiteRun, ids: string[]): string[] {
  return ids.filter((id) => run.outcomes.get(id) !== 'passed');
}

/**
 * Of the tests that the control passed, those that the start does not even have, although their file loads. Their
 * names come from the source, as where a test is run for each entry of a table. Another right fix may have others.
 */
export function namedBySource(start: SuiteRun, passing: string[]): string[] {
  const loaded = new Set(idsWith(start, 'passed').map(fileOf));
  // Python reports none of the tests of a class whose set-up fails.
  for (const id of idsWith(start, 'failed')) if (/setUp(Class|Module)/.test(id)) loaded.delete(fileOf(id));
  const reported = new Set([...start.outcomes.keys()].map(testOf));
  return passing.filter(
    (id) => !start.outcomes.has(id) && (loaded.has(fileOf(id)) || reported.has(testOf(id))),
  );
}

/** What a run failed that the control neither passed nor failed: a hook, an unhandled error or a new case. */
export function newFailures(run: SuiteRun, { passing, failing }: Standard): string[] {
  if (!failing) return [];
  const known = new Set([...passing, ...failing]);
  return idsWith(run, 'failed').filter((id) => !known.has(id));
}

/** Tests on which two runs of the same files disagree. */
export function flakyTests(first: SuiteRun, second: SuiteRun): string[] {
  const ids = new Set([...first.outcomes.keys(), ...second.outcomes.keys()]);
  return [...ids].filter((id) => first.outcomes.get(id) !== second.outcomes.get(id));
}

const NETWORK_ERROR =
  /\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|getaddrinfo|gaierror|name resolution|network is unreachable|nodename nor servname|dial tcp/i;

export function wantsNetwork({ output }: Pick<SuiteRun, 'output'>): boolean {
  return NETWORK_ERROR.test(output);
}

export function lastWords({ output }: Pick<SuiteRun, 'output'>): string {
  const lines = output.split('\n').filter((line) => line.trim() !== '');
  const tail = lines.slice(-12).map((line) => `    ${line.slice(0, 200)}\n`);
  return tail.length > 0 ? ` The output ended:\n${tail.join('')}` : '';
}

/** What is wrong with a run of the clean tree, if anything. */
export function controlFault(control: SuiteRun, ignore: string[], fails: string[]): Cause | undefined {
  if (control.limitReached) {
    return {
      problem: `the clean control reached the ${control.limitReached} limit.`,
      remedy: control.limitReached === 'time' ? 'Raise "timeout_seconds".' : 'Make the tests print less.',
    };
  }
  if (control.planted.includes('passed')) {
    return {
      problem: 'its checker cannot fail: a test planted to fail passed.',
      remedy: "Remove whatever replaces the test framework's assertions.",
    };
  }
  const failed = without(idsWith(control, 'failed'), ignore).filter((id) => !id.endsWith(OUTSIDE_TESTS));
  if (failed.length === 0 && standardOf(control, ignore, fails).passing.length > 0) return undefined;
  const found =
    failed.length > 0
      ? `fails ${someOf(failed)}`
      : control.failedStep
        ? `fails in "${control.failedStep}"`
        : 'reported no passing test';
  return {
    problem: `the clean control ${found}.${lastWords(control)}`,
    remedy: wantsLocalPorts(control)
      ? offerLocalPorts('its task.yaml')
      : wantsNetwork(control)
        ? 'The sandbox has no network: list the tests that need it under "ignore".'
        : 'Make the tests pass without the break, with their dependencies installed.',
  };
}

/** What is wrong with a break that made `failing` fail, if anything. */
export function breakFault(broken: SuiteRun, failing: string[], named: string[]): Cause | undefined {
  if (broken.limitReached) {
    return {
      problem: `with the break the tests reached the ${broken.limitReached} limit.`,
      remedy: 'Choose a break under which the tests end.',
    };
  }
  if (failing.length === 0) {
    return {
      problem: 'its checker cannot fail: every test passes with the break.',
      remedy: 'Add a test that the break fails.',
    };
  }
  const unexpected = without(failing, named);
  const spared = named.filter((name) => !failing.some((id) => isNamedBy(id, name)));
  const findings = [
    ...(unexpected.length > 0 ? [`also fails ${someOf(unexpected, 10)}`] : []),
    ...(spared.length > 0 ? [`does not fail ${someOf(spared, 10)}`] : []),
  ];
  if (findings.length === 0) return undefined;
  return {
    problem: `the break ${findings.join(', and ')}.`,
    remedy: 'Make "fails" name exactly those of "tests" that fail.',
  };
}

function plantedFailures(run: SuiteRun): number {
  return run.planted.filter((outcome) => outcome === 'failed').length;
}
