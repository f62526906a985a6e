// Finds the files that would hand a trial its answer: build output, notebooks, source maps and copies of the source.
import { posix } from 'node:path';
import { distinctiveLines } from './making/fairness.ts';
import { changedLines } from './making/outline.ts';
import { isBuilt, isSource } from './paths.ts';

/** One file of a task's fix. A file that is not there has an empty text. */
export interface FixedFile {
  path: string;
  oldText: string;
  text: string;
}

/** The lines by which a text would give a fix away. Any code may import what the fix imports. */
export function linesThatGiveAway({ oldText, text: whole }: FixedFile): string[] {
  const text = whole.replace(/^\s*(import|from|use)\s.*/gm, '');
  return distinctiveLines([{ text, oldText, outline: undefined, ...changedLines(oldText, text) }]);
}

const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" };
const character = (code: string, radix: number) => String.fromCharCode(parseInt(code, radix));

/** What is left of code however it was spaced, quoted, escaped, highlighted or put in a data URL. */
function bare(text: string): string {
  return text
    .replace(/(?<=base64,)[A-Za-z\d+/=]+/g, (data) => Buffer.from(data, 'base64').toString())
    .replace(/<\/?(span|code|a)\b[^<>]*>/g, '')
    .replace(/\\+u([\da-f]{4})|(?:\\+x|%)([\da-f]{2})|&#x([\da-f]+);/gi, (_, ...codes: string[]) =>
      character(codes[0] ?? codes[1] ?? codes[2] ?? '', 16),
    )
    .replace(/&#(\d+);/g, (_, code: string) => character(code, 10))
    .replace(/&(lt|gt|amp|quot|apos);/g, (_, name: string) => ENTITIES[name] ?? '')
    .replace(/\\+[nrt]|[\s\\'"`;,]/g, '');
}

/** Shorter lines are in any code. */
const COMMON_LENGTH = 7;
const DEFINED_NAME = /(?<=\b(?:function|class|const|let|def)\s+|\bexports\.)[\w$]{4,}/g;
const stemOf = (path: string) => posix.basename(path).split('.', 1).join('');
const folderOf = (path: string) => posix.basename(posix.dirname(path));
/** Many unrelated files are called so. */
const COMMON_STEM = /^(index|main|app|page|route|layout|utils?|types|config|__init__)$/;

/**
 * Tells whether a file holds the fix. `builtAfterFix` says that build output was made from source that has the fix,
 * so that it holds it even where no line survived the compiler.
 */
export function answerFinder(
  fixes: FixedFile[],
  builtAfterFix: boolean,
): (path: string, text: string) => boolean {
  const sought = fixes
    .filter(({ path }) => isSource(path) && !isBuilt(path))
    .map((fix) => {
      const [old, lines] = [bare(fix.oldText), fix.text.split('\n').map(bare)];
      return {
        path: fix.path,
        quotable: linesThatGiveAway(fix).map(bare),
        // With the line before it, since a fix may also consist in what it takes out.
        changed: lines
          .map((line, index) => (lines[index - 1] ?? '') + line)
          .filter((pair) => !old.includes(pair)),
        lines: lines.filter((line) => line.length > COMMON_LENGTH),
        names: [...new Set(fix.text.match(DEFINED_NAME))],
      };
    });
  return (path, text) => {
    let content: string | undefined;
    const has = (share: number, parts: string[]) =>
      parts.filter((part) => (content ??= bare(text)).includes(part)).length >=
      Math.max(1, share * parts.length);
    return sought.some(({ path: source, quotable, changed, lines, names }) => {
      const isNamesake =
        stemOf(path) === stemOf(source) &&
        (!COMMON_STEM.test(stemOf(path)) || folderOf(path) === folderOf(source) || has(1 / 4, names));
      const isCompiled =
        isBuilt(path) || (isNamesake && /\.[cm]?tsx?$/.test(source) && /\.[cm]?js$/.test(path));
      const isOurs =
        /\.([cm]?js|map|py)$/.test(path) &&
        !/(^|\/)(vendor|static|assets|public|third[-_]party)\//.test(path);
      if (builtAfterFix && isCompiled && isOurs && (isNamesake || has(1 / 4, names))) return true;
      // Other source that does the same thing is an example to learn from, as it was for whoever made the fix.
      const isOtherSource = isSource(path) && !isCompiled && !/(^|\/)(docs?|examples?)\//.test(path);
      if (isOtherSource && !isNamesake) return false;
      const mayQuote = !isOtherSource || (builtAfterFix && has(1 / 2, names));
      return (mayQuote && has(1 / 2, quotable)) || (has(1 / 2, changed) && has(2 / 3, lines));
    });
  };
}
