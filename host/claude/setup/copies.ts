// Which of the user's files a snapshot may hold.
import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import picomatch from 'picomatch';
import { globSync } from 'tinyglobby';
import { nameOf, type StoredPart } from '../../../core/claude/setup/parts.ts';
import { MEGABYTE } from '../../system/files.ts';
import { maskKeys, wasMasked } from '../../system/keys.ts';

export type Files = NonNullable<StoredPart['files']>;

/** For what lies beside a skill or in a plugin. Each trial gets a copy. */
export const MAX_FILE_BYTES = MEGABYTE / 2;
export const MAX_FILES = 500;
export const MOST_NAMED = 20;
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
