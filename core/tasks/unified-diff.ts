import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { oneLine } from '../printable.ts';

/** Comparing two unrelated files takes quadratic time. */
const MAX_CHANGED_LINES = 2000;

/** The change to one file, as `git apply` reads it. Null stands for a file that does not exist. */
export function unifiedDiff(path: string, before: string | null, after: string | null): string {
  const isText = !before?.includes('\0') && !after?.includes('\0');
  const patch =
    isText &&
    createTwoFilesPatch(
      before === null ? '/dev/null' : `a/${path}`,
      after === null ? '/dev/null' : `b/${path}`,
      before ?? '',
      after ?? '',
      undefined,
      undefined,
      { context: 3, maxEditLength: MAX_CHANGED_LINES, headerOptions: FILE_HEADERS_ONLY },
    );
  return (
    patch ||
    `# ${oneLine(JSON.stringify(path))} differs, and is binary or changed in too many lines to show\n`
  );
}
