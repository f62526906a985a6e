// The files of a user's set-up that a trial is given a copy of.
import { isUtf8 } from 'node:buffer';
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import picomatch from 'picomatch';
import { globSync } from 'tinyglobby';
import { nameOf, StoredPart } from '../../core/setup/parts.ts';
import { MEGABYTE } from '../../host/system/files.ts';
import { maskKeys, wasMasked } from '../../host/system/keys.ts';
import { isWithin } from '../../host/system/paths.ts';

export type Files = NonNullable<StoredPart['files']>;

/** For what lies beside a skill or in a plugin. Each trial gets a copy. */
const MAX_FILE_BYTES = MEGABYTE / 2;

const MAX_FILES = 500;

const MOST_NAMED = 20;

/** Nothing that would start a program is copied. Nor is a hidden file. */
const NOT_COPIED = [
  '**/{node_modules,__pycache__,venv}/**',
  '**/*mcp*.{json,txt,yaml,yml}',
  'hooks/hooks.json',
  'monitors/**',
  'settings.json',
];

/** A password has no form that a scanner could know. */
const isNamedLikeKey = picomatch(
  ['**/*.{env,key,pem}', '**/.env', '**/{token,*credential*,*secret*}.{json,txt,yaml,yml}'],
  { dot: true },
);

export const some = (names: string[], most = 4) =>
  `${names.slice(0, most).join(', ')}${names.length > most ? ` and ${names.length - most} more` : ''}`;

export interface Skipped {
  /** Folders. */
  tooLarge: Set<string>;
  likelyKeys: string[];
}

export const fromHome = (path: string) =>
  isWithin(homedir(), path) ? join('~', relative(homedir(), path)) : path;

export const textFile = (content: string) => ({ content, encoding: 'utf8' as const, runs: false });

export function copyOf(
  folder: string,
  to: string,
  ignore: string[],
  { tooLarge, likelyKeys }: Skipped,
): Files {
  const all = globSync(['**', '**/.env'], {
    cwd: folder,
    ignore: [...NOT_COPIED, ...ignore],
    deep: 8,
  }).sort();
  likelyKeys.push(...all.filter((name) => isNamedLikeKey(name)).map((name) => join(folder, name)));
  const names = all.filter((name) => !isNamedLikeKey(name));
  const files = names.slice(0, MAX_FILES).flatMap((name) => {
    const { size, mode } = statSync(join(folder, name));
    if (size > MAX_FILE_BYTES) return [];
    const bytes = readFileSync(join(folder, name));
    const encoding = isUtf8(bytes) ? 'utf8' : 'base64';
    return [
      [join(to, name), { content: bytes.toString(encoding), encoding, runs: (mode & 0o100) > 0 }] as const,
    ];
  });
  if (files.length < names.length) tooLarge.add(folder);
  return Object.fromEntries(files);
}

/**
 * The parts as they may be stored. A file that holds a key is left out, and so is one that is not text and cannot be
 * searched. What the model is told goes without the key alone, since a trial without it all would test another set-up.
 * Hashes stay those of the user's own files.
 */
export async function withoutKeys(all: StoredPart[]): Promise<{ parts: StoredPart[]; notCarried: string[] }> {
  const [holders, binaries, shortened]: [string[], string[], string[]] = [[], [], []];
  const parts = (await maskKeys(all)).map((part): StoredPart => {
    const { files: copied, settings, ...rest } = part;
    if (['hook', 'setting'].includes(part.kind) && wasMasked([copied, settings]))
      return { ...rest, lacking: 'holds a key' };
    const entries = Object.entries(copied ?? {});
    const isOwnText = (path: string) =>
      ['skill', 'agent', 'style'].includes(part.kind) && path === entries.at(-1)?.[0];
    const files = entries.filter(([path, { content, encoding }]) => {
      const list =
        encoding !== 'utf8' ? binaries : wasMasked(content) && !isOwnText(path) ? holders : undefined;
      list?.push(`${basename(path)} of ${nameOf(part)}`);
      return !list;
    });
    if (wasMasked([part.text, files, settings])) shortened.push(nameOf(part));
    return { ...part, ...(copied && { files: Object.fromEntries(files) }) };
  });
  const notCarried = [
    holders.length > 0 && `Files that hold a key are left out: ${some(holders, MOST_NAMED)}.`,
    shortened.length > 0 &&
      `A key, with the rest of its line, is taken out of ${some(shortened, MOST_NAMED)}.`,
    binaries.length > 0 && `Files that are not text are left out: ${some(binaries)}.`,
  ];
  return { parts, notCarried: notCarried.filter((line) => line !== false) };
}

/** In sentences. */
export function describeSkipped({ tooLarge, likelyKeys }: Skipped): string[] {
  return [
    likelyKeys.length > 0 &&
      `Files whose names suggest a key are left out: ${some(likelyKeys.map(fromHome), MOST_NAMED)}.`,
    tooLarge.size > 0 &&
      `Files over ${MAX_FILE_BYTES / 1024} KB, and those past the first ${MAX_FILES}, are left out of ${some([...tooLarge].map(fromHome))}.`,
  ].filter((line) => line !== false);
}

export function writeCarriedFiles(folder: string, files: Files): void {
  for (const [path, { content, encoding, runs }] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), Buffer.from(content, encoding), { mode: runs ? 0o755 : 0o644 });
  }
}
