import { Composer, CST, isScalar, Lexer, LineCounter, Parser, visit, type Document } from 'yaml';
import { InputError } from '../errors.ts';
import { oneLine } from '../printable.ts';

export const MAX_DEPTH = 50;
const MAX_ENTRIES = 20_000;

/** What a web page or a word processor puts for a space. To YAML it is a letter. */
const ODD_SPACE = String.raw`[\u00A0\u2000-\u200B\u202F\u3000]`;
const ODD_LAYOUT = new RegExp(String.raw`^(?:-|[\w .-]+:)?${ODD_SPACE}`);
const FENCE = /(?<![^\n])(?:```|~~~)|^\s+```/;

/** "FILE, line N" for a place in the text. */
export type At = (offset: number) => string;

/** Parses YAML, and refuses by name whatever is too large, malformed, or would not be read as it was meant. */
export function parseYaml(text: string, file: string): { document: Document; at: At } {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  const at: At = (offset) => `${file}, line ${lines.linePos(offset).line}`;

  const fence = text.search(FENCE);
  if (fence >= 0) {
    throw new InputError({
      problem: `${at(fence)} is a Markdown code fence, which is not YAML.`,
      remedy: 'Keep only the lines between the fences.',
    });
  }
  // The library's own search for repeated keys takes quadratic time.
  const composer = new Composer({ merge: true, uniqueKeys: false });
  const [document, second] = composer.compose(tokensWithinLimits(text, at), true, text.length);
  if (!document) throw new Error('The composer was told to give a document.');

  refuseMisreadText(document, text, at);
  const [syntax] = document.errors;
  if (syntax) {
    throw new InputError({
      problem: `${at(syntax.pos[0])}: ${oneLine(syntax.message).replace(/\.$/, '').slice(0, 200)}.`,
      remedy: 'Mend that line, and check that the file was not cut short.',
    });
  }
  if (second) {
    throw new InputError({
      problem: `${at(second.range[0])} starts a second YAML document.`,
      remedy: 'Remove the --- line, or give each document a file of its own.',
    });
  }
  refuseRepeatedKeys(document, at);
  return { document, at };
}

/** A key as a message shows it. */
export function quoteKey(key: string): string {
  return `"${oneLine(key.length > 80 ? `${key.slice(0, 80)}…` : key)}"`;
}

/** Stops at the first limit that is passed, so the rest of a huge file costs nothing. */
function* tokensWithinLimits(text: string, at: At): Generator<CST.Token> {
  const parser = new Parser();
  const refuse = (problem: string) =>
    new InputError({
      problem: `${at(parser.offset)} ${problem}.`,
      remedy: 'Check that it is the right file.',
    });
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    const open = parser.stack.filter(CST.isCollection);
    if (open.length > MAX_DEPTH) throw refuse(`is nested deeper than the limit of ${MAX_DEPTH} levels`);
    if (open.some(({ items }) => items.length > MAX_ENTRIES))
      throw refuse(`passes the limit of ${MAX_ENTRIES.toLocaleString('en-US')} keys or items in one place`);
  }
  yield* parser.end();
}

/** YAML keeps curly quotes and no-break spaces as text, and ends "fix issue #4" before the #. None is what was meant. */
function refuseMisreadText(document: Document, text: string, at: At): void {
  visit(document, {
    Scalar(role, { type, value, comment, range }) {
      if (type !== 'PLAIN' || typeof value !== 'string') return;
      const start = range?.[0] ?? 0;
      const refuse = (problem: string, remedy: string) =>
        new InputError({ problem: `${at(start)} ${problem}.`, remedy });
      const oddSpace = ODD_LAYOUT.exec(value)?.[0].at(-1);
      // After "key: " it is part of a value. Anywhere else it stands where YAML needs a space.
      if (oddSpace && (role === 'key' || !/: +$/.test(text.slice(Math.max(0, start - 80), start)))) {
        const code = oddSpace.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
        throw refuse(
          `has a no-break space or another special space (U+${code}) where YAML needs a plain one`,
          'Type that space again, or put the text in quotes if it is meant.',
        );
      }
      if (/^[“”‘’„]/.test(value)) throw refuse('has curly quotes', 'Replace them with straight quotes (").');
      if (/^\d/.test(comment ?? ''))
        throw refuse(
          'would lose its text from the # on',
          'Put the text in quotes, or a space after the # of a comment.',
        );
    },
  });
}

function refuseRepeatedKeys(document: Document, at: At): void {
  visit(document, {
    Map(_role, { items }) {
      const seen = new Set<unknown>();
      for (const key of items.map((pair) => pair.key).filter(isScalar)) {
        if (seen.has(key.value)) {
          throw new InputError({
            problem: `${at(key.range?.[0] ?? 0)}: keys must be unique, and ${quoteKey(String(key.value))} is repeated.`,
            remedy: 'Keep one of them.',
          });
        }
        seen.add(key.value);
      }
    },
  });
}
