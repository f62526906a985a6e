import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { diffArrays } from 'diff';
import { InputError } from '../../core/errors.ts';
import { unifiedDiff } from '../../core/tasks/unified-diff.ts';
import { readUserText } from './files.ts';

/** A change to a whole file, with its byte-order mark and line endings. Null stands for no file. */
export interface TextEdit {
  file: string;
  before: string | null;
  after: string | null;
}

const BOM = '\uFEFF';

/** A file's byte-order mark, or '', and the rest of it. */
export function splitBom(text: string): [string, string] {
  return text.startsWith(BOM) ? [BOM, text.slice(1)] : ['', text];
}

/** With no byte-order mark, and LF line endings. */
export function plainText(text: string): string {
  return splitBom(text)[1].replace(/\r\n?/g, '\n');
}

/** `text` with the byte-order mark and line endings of the file that it replaces. */
export function savedLike(model: string, text: string): string {
  return splitBom(model)[0] + plainText(text).replaceAll('\n', /\r\n?|\n/.exec(model)?.[0] ?? '\n');
}

/** The hunks of a unified diff. */
export function diffOf({ file, before, after }: TextEdit): string {
  const diff = unifiedDiff(file, before && plainText(before), after && plainText(after));
  return diff.replace(/^--- .*\n\+\+\+ .*\n/, '').trimEnd();
}

export function describeEdit({ file, before, after }: TextEdit): string {
  return `${before === null ? 'Create' : after === null ? 'Remove' : 'Edit'} ${file}`;
}

/** What a file that is now `present` becomes when an edit is taken back. Undefined if that would lose a later edit. */
export function takenBack({ before, after }: TextEdit, present: string | null): string | null | undefined {
  if (present === after || present === before) return before;
  if (before === null || after === null || present === null) return undefined;
  const base = linesOf(after);
  const theirs = hunksBetween(base, linesOf(present));
  // The user may have put a section back already.
  const isBack = ({ start, end, lines }: Hunk) =>
    start === end && theirs.some((hunk) => hunk.lines.join('').includes(lines.join('').trim() || '\0'));
  const ours = hunksBetween(base, linesOf(before)).filter((hunk) => !isBack(hunk));
  // The sort is stable, so lines that the user added to a section stay above one that is restored after it.
  const hunks = [...theirs, ...ours].sort((a, b) => a.start - b.start || a.end - b.end);
  const merged: string[] = [];
  let from = 0;
  for (const { start, end, lines } of hunks) {
    if (start < from) return undefined;
    merged.push(...base.slice(from, start), ...lines);
    from = end;
  }
  merged.push(...base.slice(from));
  const newline = /\r\n?|\n/.exec(present)?.[0] ?? '\n';
  const ended = merged.map((line, at) =>
    at === merged.length - 1 || /[\r\n]$/.test(line) ? line : line + newline,
  );
  return splitBom(present)[0] + ended.join('');
}

/** `lines` take the place of the base's lines from `start` up to `end`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

function linesOf(text: string): string[] {
  return splitBom(text)[1].match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];
}

function hunksBetween(base: string[], other: string[]): Hunk[] {
  const hunks: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of diffArrays(base, other)) {
    const start = at;
    if (!added) at += value.length;
    if (!added && !removed) continue;
    const open = hunks.at(-1)?.end === start ? hunks.pop() : undefined;
    hunks.push({
      start: open?.start ?? start,
      end: at,
      lines: [...(open?.lines ?? []), ...(added ? value : [])],
    });
  }
  return hunks;
}

/** A user's file with its byte-order mark and line endings, or null if there is none. */
export function exactText(file: string): string | null {
  if (existsSync(file)) {
    readUserText(file); // Refuses what is not UTF-8 text, which would not survive being written back.
    return readFileSync(file, 'utf8');
  }
  if (!lstatSync(file, { throwIfNoEntry: false })) return null;
  // Writing would replace the link, and undoing would then delete it.
  throw new InputError({
    problem: `${file} is a link to a file that does not exist.`,
    remedy: 'Restore that file or remove the link, and repeat the command.',
  });
}
