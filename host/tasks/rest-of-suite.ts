// The rest of the suite: which files it is for a given change, and what the clean tree passes of them.
import { join } from 'node:path';
import * as z from 'zod';
import { InputError } from '../../core/errors.ts';
import { hashValue } from '../../core/hash.ts';
import { lastWords, looksStarved, Standard, standardOf } from '../../core/tasks/judge.ts';
import { idsWith } from '../../core/tasks/outcomes.ts';
import { isCode, layoutOf } from '../../core/tasks/paths.ts';
import { reachingTests } from '../../core/tasks/related-tests.ts';
import { hasRustTests } from '../../core/tasks/rust-tests.ts';
import { runnerKeysOf } from '../../core/tasks/task-file.ts';
import { readCached, writeJson } from '../system/files.ts';
import type { Checker } from './checker.ts';
import { suiteOf } from './materials.ts';
import { readTexts } from './tree.ts';

const MIN_CONTROL_SECONDS = 900;

/** A clean run of a task's own test files and the others together, as a developer would run them. */
export const SuiteControl = z.object({ files: z.array(z.string()), standard: Standard, seconds: z.number() });
export type SuiteControl = z.infer<typeof SuiteControl>;

/** Undefined if the task's own tests are all that there is to run. `known` is used if it has the same files. */
export async function suiteControl(
  checker: Checker,
  changed: string[],
  signal?: AbortSignal,
  { known, afresh = false }: { known?: SuiteControl | undefined; afresh?: boolean } = {},
): Promise<SuiteControl | undefined> {
  const { spec, name, hash } = checker;
  if (spec.other_tests === 'none') return undefined;
  const files = [...new Set([...checker.ownTests, ...(await otherTests(checker, changed))])].sort();
  if (files.length === checker.ownTests.length) return undefined;
  if (known && hashValue(known.files) === hashValue(files)) return known;

  // The tasks that were made from one commit share this.
  const tree = spec.commit && checker.hidden.files.size === 0 ? [spec.commit, spec.configuration] : hash;
  const key = hashValue([
    tree,
    checker.leftOut,
    spec.directory,
    runnerKeysOf(spec),
    files,
    await checker.dependenciesKey(),
  ]);
  const record = join(checker.proofsDir, 'suites', `${key}.json`);
  const remembered = !afresh && readCached(record, SuiteControl);
  if (remembered) return remembered;

  const run = () =>
    checker.runFiles(files, checker.clean, signal, Math.max(spec.timeout_seconds, MIN_CONTROL_SECONDS));
  const first = await run();
  const standard = standardOf(first, []);
  const failures = idsWith(first, 'failed').length;
  // Much of an old commit's suite may fail with today's dependencies. A trial is held to the rest.
  if (first.limitReached || first.planted.includes('passed') || standard.passing.length === 0) {
    const found = first.limitReached ? `reaches the ${first.limitReached} limit` : 'does not pass';
    throw new InputError({
      problem: `The task ${name} is not sound: the rest of the suite ${found} on the clean tree.${lastWords(first)}`,
      remedy: 'Leave the files at fault out of "suite", or put "other_tests: related" in its task.yaml.',
    });
  }
  // A test that a busy machine failed here would never be asked of a trial.
  if (failures > 0 && looksStarved(first))
    standard.passing = [...new Set([...standard.passing, ...idsWith(await run(), 'passed')])];
  const control = { files, standard, seconds: first.seconds };
  writeJson(record, control);
  return control;
}

async function otherTests({ spec, clean, fixed }: Checker, changed: string[]): Promise<string[]> {
  const paths = [...clean.files.keys()].filter((path) => clean.files.get(path) !== 'link');
  const { tests, sources } = layoutOf(paths, spec.directory, suiteOf(spec));
  if (spec.runner === 'cargo') {
    // Cargo runs a crate's tests together, so there is nothing to save by choosing among them.
    const texts = await readTexts(
      clean,
      [...tests, ...sources].filter((path) => path.endsWith('.rs')),
    );
    return [...texts.keys()].filter((path) => tests.includes(path) || hasRustTests(texts.get(path) ?? ''));
  }
  if (spec.other_tests === 'all') return tests;
  const code = [...(await readTexts(clean, paths.filter(isCode)))].map(
    ([path, text]) => [path, text ?? ''] as const,
  );
  return reachingTests([...new Set([...changed, ...fixed])].sort(), tests, new Map(code));
}
