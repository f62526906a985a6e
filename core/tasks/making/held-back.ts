import { posix } from 'node:path';
import { fileOf, testOf } from '../outcomes.ts';
import { covers, overlaps, type ChangedFile, type Lines } from './outline.ts';
import { tellingWords } from './request.ts';

/** A test file from which some failing tests are taken, so that special-casing the others does not pass. */
export interface HeldBack {
  /** Its `added` lines are those of the tests that are taken. */
  file: ChangedFile;
  shownText: string;
  ids: string[];
}

/**
 * Takes up to half of the `failing` tests that stand on the `added` lines of `files`. With `alikeOnly`, a test is
 * taken only if one with a like name stays, since a commit may have tested several things that no one test implies.
 */
export function holdBack(
  files: ChangedFile[],
  failing: string[],
  { directory, alikeOnly }: { directory: string; alikeOnly: boolean },
): HeldBack[] {
  const tests = files.flatMap((file) => {
    const all = file.outline?.tests ?? [];
    const own = failing.filter((id) => fileOf(id) === posix.relative(directory, file.path));
    const owners = (id: string) => {
      const named = all.filter(({ name }) => isCalled(id, name));
      const longest = Math.max(...named.map(({ name }) => name.length));
      return named.filter(({ name }) => name.length === longest);
    };
    return all
      .filter((test) => overlaps(test, file.added))
      .map((test) => ({
        ...test,
        file,
        ids: own.filter((id) => owners(id).length === 1 && owners(id)[0] === test),
      }))
      .filter(({ ids }) => ids.length > 0);
  });
  const shown = tests.filter((test, index) => index % 2 === 0 || !test.isRemovable);
  const taken = tests.filter(
    (test) => !shown.includes(test) && (!alikeOnly || shown.some(({ name }) => isAlike(name, test.name))),
  );
  return files.flatMap((file) => {
    // What makes a Go test removable is known only of one test at a time.
    const own = taken
      .filter((test) => test.file === file)
      .slice(0, file.path.endsWith('.go') ? 1 : undefined);
    if (own.length === 0) return [];
    const lines = file.text.split('\n');
    const ranges = own.map((test) => withGapBefore(test, lines));
    const added = new Set(lines.map((_, index) => index + 1).filter((line) => covers(ranges, line)));
    const shownText = lines.filter((_, index) => !added.has(index + 1)).join('\n');
    return [{ file: { ...file, added }, shownText, ids: own.flatMap(({ ids }) => ids) }];
  });
}

/** A runner may put the titles of the suites before a test's own, and Go puts a subtest's after it. */
function isCalled(id: string, title: string): boolean {
  const name = title.replace(/\s+/g, ' ').trim();
  const isLast = (text: string) => text.endsWith(`::${name}`) || text.endsWith(` ${name}`);
  return isLast(id) || isLast(testOf(id)) || id.includes(`::${name}/`);
}

function isAlike(one: string, other: string): boolean {
  const [first, second] = [tellingWords(one), tellingWords(other)];
  const shared = [...first].filter((word) => second.has(word)).length;
  return 2 * shared >= Math.max(first.size, second.size);
}

/** The comments and blank lines before a test go with it, and leave no sign of where it stood. */
function withGapBefore({ first, last }: Lines, lines: string[]): Lines {
  while (/^\s*(#\s|\/\/)/.test(lines[first - 2] ?? '')) first--;
  while (lines[first - 2]?.trim() === '') first--;
  return { first, last };
}
