import { structuredPatch } from 'diff';

/** Lines count from 1, and both ends are included. */
export interface Lines {
  first: number;
  last: number;
}

/** A function, type, constant or field that other files could name. */
export interface Definition {
  name: string;
  /** The class or type that it belongs to. */
  owner: string | undefined;
  isMember: boolean;
  isPrivate: boolean;
  /** Its text up to its body or value, on one line. */
  signature: string;
  /** What a caller has to know of its parameters. */
  parameters: string[];
  /** What else decides how it may be called: which parameters can be left out, and whether it is awaited. */
  callingRules: string;
}

/** What a file's syntax tree says, in terms that are the same for every language. */
export interface Outline {
  definitions: Definition[];
  /** Every name, where it stands. A member is one after a dot, a key, or the keyword of an argument. */
  uses: { name: string; line: number; isMember: boolean }[];
  /** The names that the file itself gives a meaning, locals too. Imports are not among them. */
  bound: Set<string>;
  /** Texts and patterns without their quotes, and numbers. */
  literals: (Lines & { text: string; isNumber: boolean })[];
  /** Comments, docstrings and signatures, none of which says how a thing is done. */
  prose: Lines[];
  /** Single tests. One is not removable if the file would no longer load without it. */
  tests: (Lines & { name: string; isRemovable: boolean })[];
  /** Lists whose entries have lines of their own, as the cases of a test often do. */
  tables: Lines[][];
  /** Rust's `#[cfg(test)]` modules. */
  testModules: Lines[];
}

/** A file as a commit leaves it. A file that is not there has an empty text. */
export interface ChangedFile {
  path: string;
  text: string;
  oldText: string;
  /** Undefined for a language that cannot be read. */
  outline: Outline | undefined;
  oldOutline: Outline | undefined;
  /** The numbers of the lines that count as added to `text`, and as removed from `oldText`. */
  added: Set<number>;
  removed: Set<number>;
}

export function changedLines(oldText: string, text: string): Pick<ChangedFile, 'added' | 'removed'> {
  const { hunks } = structuredPatch('', '', oldText, text, '', '', { context: 0 });
  const run = (start: number, length: number) => Array.from({ length }, (_, index) => start + index);
  return {
    added: new Set(hunks.flatMap(({ newStart, newLines }) => run(newStart, newLines))),
    removed: new Set(hunks.flatMap(({ oldStart, oldLines }) => run(oldStart, oldLines))),
  };
}

export function addedLines({ text, added }: ChangedFile): string[] {
  return text.split('\n').filter((_, index) => added.has(index + 1));
}

export function covers(ranges: Lines[], line: number): boolean {
  return ranges.some(({ first, last }) => first <= line && line <= last);
}

export function overlaps(range: Lines, lines: Set<number>): boolean {
  for (let line = range.first; line <= range.last; line++) if (lines.has(line)) return true;
  return false;
}

/** A source file's change, less that of the test modules in it; or only that. */
export function partOf(file: ChangedFile, part: 'source' | 'tests'): ChangedFile {
  const pick = (lines: Set<number>, outline: Outline | undefined) =>
    new Set([...lines].filter((line) => covers(outline?.testModules ?? [], line) === (part === 'tests')));
  return { ...file, added: pick(file.added, file.outline), removed: pick(file.removed, file.oldOutline) };
}
