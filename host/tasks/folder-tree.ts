import { isUtf8 } from 'node:buffer';
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { InputError } from '../../core/errors.ts';
import { isEditorLitter } from '../../core/tasks/paths.ts';
import { plural } from '../../core/text.ts';
import { MEGABYTE } from '../system/files.ts';
import { isWithin } from '../system/paths.ts';
import { refuseTwinNames, type FileKind, type Tree } from './tree.ts';

const MAX_FILES = 5000;
const MAX_BYTES = 20 * MEGABYTE;

/** Everything under `dir` but its folders. No link is followed. */
export function* walk(
  dir: string,
  skip: (path: string, name: string, isFolder: boolean) => boolean,
  folder = '',
): Generator<[string, Stats]> {
  for (const name of readdirSync(join(dir, folder)).sort()) {
    const path = join(folder, name);
    const stats = lstatSync(join(dir, path));
    if (skip(path, name, stats.isDirectory())) continue;
    if (stats.isDirectory()) yield* walk(dir, skip, path);
    else yield [path, stats];
  }
}

export function kindOf(stats: Stats): FileKind | undefined {
  if (stats.isSymbolicLink()) return 'link';
  if (!stats.isFile()) return undefined;
  return stats.mode & 0o100 ? 'program' : 'file';
}

export function readEntry(path: string, kind: FileKind | undefined): Buffer {
  return kind === 'link' ? readlinkSync(path, 'buffer') : readFileSync(path);
}

/** A folder that this product wrote, byte for byte. */
export function exactTree(dir: string, skip: (name: string) => boolean = () => false): Tree {
  const found = [...walk(dir, (_, name) => skip(name))];
  const files = new Map(found.map(([path, stats]) => [path, kindOf(stats) ?? 'file']));
  return {
    files,
    *read(paths) {
      for (const path of paths) yield [path, readEntry(join(dir, path), files.get(path))];
    },
  };
}

/** A folder that a person keeps, made the same on every machine: no editor's litter, LF endings, composed accents. */
export function authoredTree(dir: string): Tree {
  const files = new Map<string, FileKind>();
  const spellings = new Map<string, string>();
  const paths: string[] = [];
  let bytes = 0;
  for (const [path, stats] of existsSync(dir) ? walk(dir, (_, name) => isEditorLitter(name)) : []) {
    bytes += stats.size;
    if (files.size === MAX_FILES || bytes > MAX_BYTES) {
      throw new InputError({
        problem: `${dir} is past the limit of ${plural(MAX_FILES, 'file')} and ${MAX_BYTES / MEGABYTE} MB.`,
        remedy: 'Trim it, or have the task name a commit instead.',
      });
    }
    files.set(path.normalize('NFC'), checkedKind(dir, join(dir, path), stats));
    spellings.set(path.normalize('NFC'), join(dir, path));
    paths.push(path);
  }
  // Once composed, one of two such names would be lost without a word.
  refuseTwinNames(paths, dir, (path) => path.normalize('NFC'));
  return {
    files,
    *read(paths) {
      for (const path of paths) yield [path, withLf(readEntry(spellings.get(path) ?? path, files.get(path)))];
    },
  };
}

function checkedKind(dir: string, path: string, stats: Stats): FileKind {
  const kind = kindOf(stats);
  const target = kind === 'link' ? readlinkSync(path) : '.';
  if (kind && !isAbsolute(target) && isWithin(dir, resolve(dirname(path), target))) return kind;
  throw new InputError({
    problem: `${path} is ${kind ? 'a link that leads out of its folder' : 'not a regular file'}.`,
    remedy: 'Replace it with the file itself.',
  });
}

function withLf(content: Buffer): Buffer {
  const isCrlfText = content.includes('\r\n') && !content.includes(0) && isUtf8(content);
  return isCrlfText ? Buffer.from(content.toString().replace(/\r+\n/g, '\n')) : content;
}
