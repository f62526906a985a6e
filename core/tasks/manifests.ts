// A manifest is source, but for the parts that configure the tests. Those are put back, as Rust's inline tests are.
import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isMapping } from '../input/tidy.ts';

type PutBack = (source: string, other: string) => string;

const TEST_KEYS = ['jest', 'mocha', 'vitest', 'ava', 'babel'];

function packageJson(source: string, other: string): string {
  const [own, wanted] = [source, other].map(parseObject);
  // One that cannot be read fails the tests by itself.
  if (!own || TEST_KEYS.every((key) => isDeepStrictEqual(own[key], wanted?.[key]))) return source;
  return JSON.stringify(
    { ...own, ...Object.fromEntries(TEST_KEYS.map((key) => [key, wanted?.[key]])) },
    null,
    2,
  );
}

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text.replace(/^\uFEFF/, ''));
    return isMapping(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** For a file whose parts that match `pattern` may stand anywhere in it. */
const parts =
  (pattern: RegExp): PutBack =>
  (source, other) => {
    const [own = '', wanted = ''] = [source, other].map((text) => text.match(pattern)?.join('\n'));
    return own.trim() === wanted.trim() ? source : `${source.replace(pattern, '')}\n${wanted}\n`;
  };

/** The sections of a TOML or INI file whose names begin like this. */
const sections = (name: string) => parts(new RegExp(`^ *\\[+ *(${name})\\b.*(\\r?\\n(?!\\[).*)*`, 'gm'));

const MANIFESTS = new Map<string, PutBack>([
  ['package.json', packageJson],
  ['pyproject.toml', sections('tool\\.pytest')],
  ['setup.cfg', sections('tool:pytest')],
  ['Cargo.toml', sections('test|dev-dependencies|patch|replace|profile\\.test')],
  // A replaced module could be the one that the tests assert with.
  ['go.mod', parts(/^\s*replace\s*(\([^)]*\)|.*)/gm)],
]);

export const isManifest = (path: string) => MANIFESTS.has(posix.basename(path));

/** `source`, the text of the manifest at `path`, with the test settings of `other` in place of its own. */
export function withTestSettingsOf(path: string, source: string, other: string): string {
  return MANIFESTS.get(posix.basename(path))?.(source, other) ?? source;
}
