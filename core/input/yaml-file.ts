import { closest } from 'fastest-levenshtein';
import { isMap, isNode, isSeq, LineCounter, parseDocument, visit, type Document } from 'yaml';
import type * as z from 'zod';
import { InputError, type Cause } from '../errors.ts';
import { refuseNewerFormat } from './format.ts';
import { fold, knownKeys, tidy } from './tidy.ts';

const MAX_ALIASES = 100;

export interface YamlFile {
  /** Checks the file against a schema. Every fault is named by file and line. */
  read<Schema extends z.ZodType>(schema: Schema): z.output<Schema>;
  /** "FILE, line N" for the value at `path`, or for the nearest value that encloses it. */
  locate(path: PropertyKey[]): string;
}

/** Opens a YAML (or JSON) file that a person wrote. `file` is its name in messages. */
export function openYaml(text: string, file: string): YamlFile {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  const at = (offset: number) => `${file}, line ${lineCounter.linePos(offset).line}`;
  const locate = (path: PropertyKey[]) => at(offsetOf(document, path));

  refuseMisreadText(document, at);
  const [syntax] = document.errors;
  if (syntax) {
    throw new InputError({
      problem: `${at(syntax.pos[0])}: ${syntax.message.replace(/\.$/, '')}.`,
      remedy: 'Mend that line, and check that the file was not cut short.',
    });
  }
  const written = expandAliases(document, file);
  refuseNewerFormat(written, file);

  return {
    locate,
    read(schema) {
      const value = tidy(written, schema);
      const parsed = schema.safeParse(value, { reportInput: true });
      if (parsed.success) return parsed.data;
      const keysAt = (path: PropertyKey[]) => knownKeys(schema, value, path);
      throw new InputError(...parsed.error.issues.flatMap((issue) => explain(issue, locate, keysAt)));
    },
  };
}

function expandAliases(document: Document, file: string): unknown {
  try {
    const value: unknown = document.toJS({ maxAliasCount: MAX_ALIASES });
    JSON.stringify(value); // An alias of its own parent would never end.
    return value;
  } catch {
    throw new InputError({
      problem: `${file} has a YAML alias that is undefined or expands past the limit of ${MAX_ALIASES}.`,
      remedy: 'Write the values out, and put text that starts with * in quotes.',
    });
  }
}

/** YAML keeps curly quotes as text, and ends "fix issue #4" before the #. Neither is what was meant. */
function refuseMisreadText(document: Document, at: (offset: number) => string): void {
  visit(document, {
    Scalar(_key, { type, value, comment, range }) {
      if (type !== 'PLAIN' || typeof value !== 'string') return;
      const refuse = (problem: string, remedy: string) =>
        new InputError({ problem: `${at(range?.[0] ?? 0)} ${problem}.`, remedy });
      if (/^[“”‘’„]/.test(value)) throw refuse('has curly quotes', 'Replace them with straight quotes (").');
      if (/^\d/.test(comment ?? ''))
        throw refuse(
          'would lose its text from the # on',
          'Put the text in quotes, or a space after the # of a comment.',
        );
    },
  });
}

function offsetOf(document: Document, path: PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node)
      ? node.items.find(({ key }) => fold(String(key)) === fold(String(step)))
      : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const anchor = pair?.key ?? node;
    if (!isNode(anchor)) break;
    offset = anchor.range?.[0] ?? offset;
  }
  return offset;
}

function explain(
  issue: z.core.$ZodIssue,
  locate: (path: PropertyKey[]) => string,
  keysAt: (path: PropertyKey[]) => string[],
): Cause[] {
  if (issue.code === 'unrecognized_keys') {
    const known = keysAt(issue.path);
    return issue.keys.map((key) => ({
      problem: `${locate([...issue.path, key])}: unknown key "${key}".`,
      remedy: known.length > 0 ? `The nearest known key is "${closest(fold(key), known)}".` : 'Remove it.',
    }));
  }
  if (issue.path.length === 0 && issue.code === 'invalid_type') {
    return [{ problem: `${locate([])}: the file has no keys.`, remedy: 'Write it as "key: value" lines.' }];
  }
  const key = issue.path.join('.');
  if (issue.code !== 'custom' && issue.input === undefined) {
    return [{ problem: `${locate(issue.path)}: "${key}" is missing.`, remedy: 'Add it.' }];
  }
  const found =
    typeof issue.input === 'object' || issue.input === undefined
      ? 'cannot be used'
      : `is ${JSON.stringify(issue.input).slice(0, 80)}`;
  const remedy = issue.message.replace(/^Invalid (input|option): e/, 'E').replace(/\.?$/, '.');
  return [{ problem: `${locate(issue.path)}: ${key ? `"${key}"` : 'the file'} ${found}.`, remedy }];
}
