// A commit may also mend something that its message never mentions. No trial could know to do that too.
import { structuredPatch } from 'diff';
import { locateTests } from './held-back.ts';
import type { ChangedFile } from './outline.ts';
import { tellingWords } from './request.ts';

/** Cut short, so that "trims" is "trimmed". */
const stemsOf = (text: string) => new Set([...tellingWords(text)].map((word) => word.slice(0, 4)));

/** The `failing` tests that have far fewer words in common with the request than the others have. */
export function unmentionedTests(
  request: string,
  files: ChangedFile[],
  failing: string[],
  directory: string,
): string[] {
  const tests = locateTests(files, failing, directory).map(({ file, name, first, last, ids }) => {
    const added = file.text
      .split('\n')
      .filter((_, at) => at >= first - 1 && at < last && file.added.has(at + 1));
    return { ids, stems: stemsOf([name, ...added].join('\n')) };
  });
  const telling = [...stemsOf(request)].filter((stem) => !tests.every(({ stems }) => stems.has(stem)));
  const scores = tests.map(({ stems }) => telling.filter((stem) => stems.has(stem)).length);
  const best = Math.max(0, ...scores);
  return best === 0 ? [] : tests.filter((_, at) => 3 * (scores[at] ?? 0) <= best).flatMap(({ ids }) => ids);
}

/** Each costs a run of the task's tests. */
const MAX_PARTS = 8;

/** For each part of a fix, the text of its file with only that part undone. The parts are lines, hunks or files. */
export function partsUndone(sources: ChangedFile[]): { path: string; text: string }[] {
  const changed = sources.filter(({ text, oldText }) => text !== '' && oldText !== '');
  const byHunk = changed.flatMap(({ path, text, oldText }) =>
    structuredPatch('', '', oldText, text, '', '', { context: 0 }).hunks.map(
      ({ lines, newStart, newLines }) => {
        const old = lines.filter((line) => line.startsWith('-')).map((line) => line.slice(1));
        const undo = (at: number, count: number, put: string[]) => ({
          path,
          text: text
            .split('\n')
            .toSpliced(newStart - 1 + at, count, ...put)
            .join('\n'),
        });
        const whole = undo(0, newLines, old);
        return {
          whole,
          lines: old.length === newLines ? old.map((line, at) => undo(at, 1, [line])) : [whole],
        };
      },
    ),
  );
  const ways = [
    byHunk.flatMap(({ lines }) => lines),
    byHunk.map(({ whole }) => whole),
    changed.map(({ path, oldText }) => ({ path, text: oldText })),
  ];
  return ways.find(({ length }) => length <= MAX_PARTS) ?? [];
}
