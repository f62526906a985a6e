import { applyPatch, parsePatch, structuredPatch, type StructuredPatch } from 'diff';
import { InputError, messageOf } from '../errors.ts';

/** One change to one file of the clean tree. `where` locates it in messages. */
export type Break = { file: string; fails: string[]; where: string } & (
  { from: string; to: string } | { from: null; to: null; patch: StructuredPatch }
);

/** The text of some files by path. Null stands for a file that does not exist. */
export type Texts = Map<string, string | null>;

const NO_FILE = '/dev/null';

/** A break for each file of a unified diff. */
export function breaksOfPatch(text: string, fails: string[], where: string): Break[] {
  const refuse = (detail: string) =>
    new InputError({
      problem: `${where}: the patch cannot be read (${detail}).`,
      remedy: 'Write it with `git diff`, from the clean tree to the broken one.',
    });
  let patches: StructuredPatch[];
  try {
    patches = parsePatch(text).filter(({ hunks }) => hunks.length > 0);
  } catch (error) {
    throw refuse(messageOf(error));
  }
  if (patches.length === 0) throw refuse('it changes nothing');
  return patches.map((patch, index) => {
    const named = patch.oldFileName === NO_FILE ? patch.newFileName : patch.oldFileName;
    const file = named?.replace(/^[ab]\//, '');
    if (!file || file.split('/').some((part) => ['', '.', '..'].includes(part)))
      throw refuse('it names no file inside the task');
    return { file, from: null, to: null, patch, fails: index === 0 ? fails : [], where };
  });
}

/** The broken text of every file that a break touches. */
export function applyBreaks(clean: Texts, breaks: Break[]): Texts {
  const texts = new Map(clean);
  for (const change of breaks) texts.set(change.file, applyBreak(texts.get(change.file) ?? null, change));
  return texts;
}

function occurrences(text: string, part: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at !== -1 && part; at = text.indexOf(part, at + 1)) count++;
  return count;
}

function applyBreak(text: string | null, change: Break): string | null {
  const refuse = (problem: string, remedy: string) =>
    new InputError({ problem: `${change.where}: ${problem}.`, remedy });
  if (change.from === null) {
    const patched = applyPatch(text ?? '', change.patch);
    if (patched === false)
      throw refuse(`the patch does not apply to ${change.file}`, 'Make it again from the clean tree.');
    return change.patch.newFileName === NO_FILE ? null : patched;
  }
  if (text === null) throw refuse(`the clean tree has no file ${change.file}`, 'Correct the path.');
  // A commit may hold CRLF files, and task.yaml is always read with LF.
  const respell = (part: string) => (text.includes('\r\n') ? part.replace(/\r?\n/g, '\r\n') : part);
  const from = respell(change.from);
  const count = occurrences(text, from);
  if (count === 1) return text.replace(from, () => respell(change.to));
  throw refuse(
    `${JSON.stringify(change.from)} occurs ${count} times in ${change.file}, and must occur exactly once`,
    count === 0 ? 'Copy it from the clean file.' : 'Add some of the text around it to "from" and "to".',
  );
}

export interface Replacement {
  from: string;
  to: string;
}

/** Small replacements that, made in order, turn one text into another. Each `from` occurs exactly once. */
export function replacementsBetween(before: string, after: string): Replacement[] {
  for (const context of [0, 1, 3, 10]) {
    const replacements = structuredPatch('', '', before, after, '', '', { context }).hunks.map(
      ({ lines }) => ({
        from: side(lines, '-'),
        to: side(lines, '+'),
      }),
    );
    if (replay(before, replacements) === after) return replacements;
  }
  return [{ from: before, to: after }];
}

function side(lines: string[], sign: string): string {
  return lines
    .filter((line) => line.startsWith(sign) || line.startsWith(' '))
    .map((line) => line.slice(1))
    .join('\n');
}

function replay(text: string, replacements: Replacement[]): string | undefined {
  for (const { from, to } of replacements) {
    if (from.trim() === '' || to.trim() === '' || occurrences(text, from) !== 1) return undefined;
    text = text.replace(from, () => to);
  }
  return text;
}
