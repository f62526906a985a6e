import { posix } from 'node:path';
import { fileOf, testOf } from '../outcomes.ts';
import { holds } from './fairness.ts';
import { covers, overlaps, type ChangedFile, type Lines } from './outline.ts';

/** A test file from which some failing tests are taken, so that special-casing the others does not pass. */
export interface HeldBack {
  /** Its `added` lines are those of the tests that are taken. */
  file: ChangedFile;
  shownText: string;
  ids: string[];
}

/**
 * Takes about half of the `failing` tests that stand on the `added` lines of `files`, but none of `toShow`.
 */
export function holdBack(
  files: ChangedFile[],
  failing: string[],
  { directory, toShow = [] }: { directory: string; toShow?: string[] },
): HeldBack[] {
  const tests = locateTests(files, failing, directory);
  const isToShow = ({ ids }: (typeof tests)[number]) => ids.some((id) => toShow.includes(id));
  const rest = tests.filter((test) => !isToShow(test));
  const taken = rest.filter((test, index) => test.isRemovable && index % 2 === (toShow.length > 0 ? 0 : 1));
  if (taken.length === 0 && toShow.length === 0) return holdBackRows(files, failing, directory);
  return files.flatMap((file) => {
    // What makes a Go test removable is known only of one test at a time.
    const own = taken
      .filter((test) => test.file === file)
      .slice(0, file.path.endsWith('.go') ? 1 : undefined);
    return own.length > 0 ? [takeOut(file, own)] : [];
  });
}

/**
 * Where one test is run for each row of a table, takes every second row that names a failing test. That a row is a
 * test's case is only a guess, so what is left must be run.
 */
function holdBackRows(files: ChangedFile[], failing: string[], directory: string): HeldBack[] {
  return files.flatMap((file) => {
    const own = failing.filter((id) => fileOf(id) === posix.relative(directory, file.path));
    const tables = (file.outline?.tables ?? []).map((table) => {
      const rows = table.map((row) => ({
        ...row,
        texts: (file.outline?.literals ?? [])
          .filter(({ first }) => covers([row], first))
          .map(({ text }) => text),
      }));
      const rowOf = (id: string) => {
        const name = id.slice(fileOf(id).length);
        const scores = rows.map(({ texts }) => texts.filter((text) => holds(name, text)).join('').length);
        return Math.max(...scores) > 0 ? rows[scores.indexOf(Math.max(...scores))] : undefined;
      };
      const owners = own.map(rowOf);
      return rows
        .map((row) => ({ ...row, ids: own.filter((_, index) => owners[index] === row) }))
        .filter((row) => row.ids.length > 0 && overlaps(row, file.added));
    });
    const [likeliest = []] = tables.sort((a, b) => b.length - a.length);
    const taken = likeliest.filter((_, index) => index % 2 === 1);
    return taken.length > 0 ? [takeOut(file, taken)] : [];
  });
}

function takeOut(file: ChangedFile, tests: (Lines & { ids: string[] })[]): HeldBack {
  const lines = file.text.split('\n');
  const ranges = tests.map((test) => withGapBefore(test, lines));
  const added = new Set(lines.map((_, index) => index + 1).filter((line) => covers(ranges, line)));
  const shownText = lines.filter((_, index) => !added.has(index + 1)).join('\n');
  return { file: { ...file, added }, shownText, ids: tests.flatMap(({ ids }) => ids) };
}

/** The tests on the `added` lines of `files` that are among the `failing`, each with its ids. */
export function locateTests(files: ChangedFile[], failing: string[], directory: string) {
  return files.flatMap((file) => {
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
}

/** The titles of these tests as their files have them, so without the values of a table's rows. */
export function titlesOf(files: ChangedFile[], ids: string[], directory: string): string[] {
  return [...new Set(locateTests(files, ids, directory).map(({ name }) => name.replace(/\s+/g, ' ').trim()))];
}

/** A runner may put the titles of the suites before a test's own, and Go puts a subtest's after it. */
function isCalled(id: string, title: string): boolean {
  const name = title.replace(/\s+/g, ' ').trim();
  const isLast = (text: string) => text.endsWith(`::${name}`) || text.endsWith(` ${name}`);
  return isLast(id) || isLast(testOf(id)) || id.includes(`::${name}/`);
}

/** The comments and blank lines before a test go with it, and leave no sign of where it stood. */
function withGapBefore({ first, last }: Lines, lines: string[]): Lines {
  while (/^\s*(#\s|\/\/)/.test(lines[first - 2] ?? '')) first--;
  while (lines[first - 2]?.trim() === '') first--;
  return { first, last };
}
