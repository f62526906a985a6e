import { closest } from 'fastest-levenshtein';
import { isMap, isNode, isSeq, type Document } from 'yaml';
import type * as z from 'zod';
import { InputError, type Cause } from '../errors.ts';
import { plural } from '../text.ts';
import { refuseNewerFormat } from './format.ts';
import { fold, knownKeys, tidy } from './tidy.ts';
import { MAX_DEPTH, parseYaml, quoteKey } from './yaml-document.ts';

const MAX_ALIASES = 100;
const MAX_FAULTS_SHOWN = 10;

export interface YamlFile {
  /** Checks the file against a schema. The first faults are named by file and line. */
  read<Schema extends z.ZodType>(schema: Schema): z.output<Schema>;
  /** "FILE, line N" for the value at `path`, or for the nearest value that encloses it. */
  locate(path: PropertyKey[]): string;
}

/** Opens a YAML (or JSON) file that a person wrote. `file` is its name in messages. */
export function openYaml(text: string, file: string, newestFormat?: number): YamlFile {
  const { document, at } = parseYaml(text, file);
  const locate = (path: PropertyKey[]) => at(offsetOf(document, path));
  const written = expandAliases(document, file);
  refuseNewerFormat(written, file, newestFormat);

  return {
    locate,
    read(schema) {
      const value = tidy(written, schema);
      const parsed = schema.safeParse(value, { reportInput: true });
      if (parsed.success) return parsed.data;
      const keysAt = (path: PropertyKey[]) => knownKeys(schema, value, path);
      const faults = parsed.error.issues.flatMap(oneForEachKey);
      const causes = faults.slice(0, MAX_FAULTS_SHOWN).flatMap((issue) => explain(issue, locate, keysAt));
      if (faults.length > MAX_FAULTS_SHOWN) {
        causes.push({
          problem: `${file} has ${plural(faults.length - MAX_FAULTS_SHOWN, 'more fault')}.`,
          remedy: 'Check that it is the right file, and mend these first.',
        });
      }
      throw new InputError(...causes);
    },
  };
}

function expandAliases(document: Document, file: string): unknown {
  try {
    const value: unknown = document.toJS({ maxAliasCount: MAX_ALIASES });
    // Aliases can nest deeper than the text does, and an alias of its own parent never ends.
    if (!isDeeperThan(2 * MAX_DEPTH, value)) return value;
  } catch {
    // The library's message names no remedy.
  }
  throw new InputError({
    problem: `${file} has a YAML alias that is undefined or expands past the limit of ${MAX_ALIASES}.`,
    remedy: 'Write the values out, and put text that starts with * in quotes.',
  });
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isDeeperThan(levels - 1, inner));
}

function oneForEachKey(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  return issue.code === 'unrecognized_keys' ? issue.keys.map((key) => ({ ...issue, keys: [key] })) : [issue];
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
      problem: `${locate([...issue.path, key])}: unknown key ${quoteKey(key)}.`,
      remedy:
        known.length > 0
          ? `The nearest known key is "${closest(fold(key.slice(0, 80)), known)}".`
          : 'Remove it.',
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
