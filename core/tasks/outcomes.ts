import { oneLine, printable } from '../printable.ts';

import * as z from 'zod';

/** `id` is the test's file, any enclosing classes or suites, and its name, joined by `::`. */
export const TestCase = z.object({
  id: z.string(),
  outcome: z.enum(['passed', 'failed', 'skipped']),
  /** Why it failed, where the runner's output does not say. */
  detail: z.string().optional(),
});
export type TestCase = z.infer<typeof TestCase>;
export type Outcome = TestCase['outcome'];

/** Ends the id of a failure that is no test's own, such as an unhandled rejection. The drivers spell it too. */
export const OUTSIDE_TESTS = '(outside any test)';

/** One run of some test files. */
export interface SuiteRun {
  /** Empty when the runner left no report that can be believed. */
  outcomes: Map<string, Outcome>;
  /** How the tests ended that were planted to fail. */
  planted: Outcome[];
  /** Why each test failed, where the runner says. */
  details?: Map<string, string>;
  /** The command of the task's that kept the tests from running. */
  failedStep?: 'build' | 'before_tests' | undefined;
  exitCode: number | null;
  limitReached: 'time' | 'output' | null;
  output: string;
  seconds: number;
}

/** Sets the planted tests apart, and numbers tests that share a name. */
export function sortCases(
  cases: TestCase[],
  plant: string,
  dir: string,
): Pick<SuiteRun, 'outcomes' | 'planted' | 'details'> {
  const outcomes = new Map<string, Outcome>();
  const planted: Outcome[] = [];
  const details = new Map<string, string>();
  const seen = new Map<string, number>();
  for (const { id: reported, outcome, detail } of cases) {
    // An id may quote the folder of this one run, and has to survive being written in task.yaml.
    const id = reported
      .replaceAll(`${dir}/`, '')
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim();
    const count = (seen.get(id) ?? 0) + 1;
    seen.set(id, count);
    const numbered = count === 1 ? id : `${id} (${count})`;
    if (id.includes(plant)) planted.push(outcome);
    else outcomes.set(numbered, outcome);
    if (detail) details.set(numbered, printable(detail).replaceAll(`${dir}/`, ''));
  }
  return { outcomes, planted, details };
}

export function idsWith({ outcomes }: Pick<SuiteRun, 'outcomes'>, wanted: Outcome): string[] {
  return [...outcomes].filter(([, outcome]) => outcome === wanted).map(([id]) => id);
}

export function fileOf(id: string): string {
  return id.split('::', 1).join('');
}

/** `test[a-1]` as pytest writes it, `test(int)[1]` as JUnit does, or `Test(1, 2)` as NUnit does. */
const PARAMETERS = /^((?:.*?::)?[^\s:/[({]+)(?:\[.*\]|[({].*[)\]])$/;

/** The id less the number that `sortCases` gives a test that is listed again. */
const unnumbered = (id: string) => id.replace(/ \(\d+\)$/, '');

/** The test of which an id is one case or one attempt. */
export function testOf(id: string): string {
  return unnumbered(id).replace(PARAMETERS, '$1');
}

/** A test's name covers each of its parameters, and each time that it is listed. */
export function isNamedBy(id: string, name: string): boolean {
  return [id, unnumbered(id), testOf(id)].some((each) => isNamedExactly(each, name));
}

/** A name is a whole id, its last parts, or the file whose tests are all meant. */
export function isNamedExactly(id: string, name: string): boolean {
  return (
    id === name ||
    fileOf(id) === name ||
    id.endsWith(`::${name}`) ||
    id.endsWith(`::${name.replace('.', '::')}`)
  );
}

export function without(ids: string[], names: string[]): string[] {
  return ids.filter((id) => !names.some((name) => isNamedBy(id, name)));
}

/** The first few of a list, for a message. */
export function someOf(items: string[], count = 3): string {
  const rest = items.length > count ? ` and ${items.length - count} more` : '';
  return items.slice(0, count).map(oneLine).join(', ') + rest;
}
