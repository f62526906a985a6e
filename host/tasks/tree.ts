import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { errorCode, InputError } from '../../core/errors.ts';
import { sha256 } from '../../core/hash.ts';
import type { Texts } from '../../core/tasks/breaks.ts';

export type FileKind = 'file' | 'program' | 'link';

/** Files that are read only when asked for, so that a large repository is never held in memory. */
export interface Tree {
  files: Map<string, FileKind>;
  /** In any order. The content of a link is its target. */
  read(paths: string[]): AsyncIterable<[string, Buffer]> | Iterable<[string, Buffer]>;
}

/** A fingerprint of each file's kind and content. */
export type Manifest = Map<string, string>;

export const EMPTY_TREE: Tree = { files: new Map(), read: () => [] };

/** Those of `paths` that `tree` has. */
export function only(tree: Tree, paths: string[]): Tree {
  const wanted = new Set(paths);
  return {
    files: new Map([...tree.files].filter(([path]) => wanted.has(path))),
    read: (some) => tree.read(some),
  };
}

/** `top` laid over `base`, less the `removed` paths. */
export function overlay(base: Tree, top: Tree, removed: string[] = []): Tree {
  const files = new Map([...base.files, ...top.files]);
  for (const path of removed) files.delete(path);
  return {
    files,
    async *read(paths) {
      yield* top.read(paths.filter((path) => top.files.has(path)));
      yield* base.read(paths.filter((path) => !top.files.has(path)));
    },
  };
}

/** `base` with some files rewritten, added or (for null) removed. Each keeps its mode, unless `kinds` gives one. */
export function withContents(
  base: Tree,
  contents: Map<string, Buffer | string | null>,
  kinds = new Map<string, FileKind>(),
): Tree {
  const removed = [...contents.keys()].filter((path) => contents.get(path) === null);
  const top: Tree = {
    files: new Map(
      [...contents.keys()].map((path) => [
        path,
        kinds.get(path) ?? (base.files.get(path) === 'program' ? 'program' : 'file'),
      ]),
    ),
    read: (paths) => paths.map((path) => [path, Buffer.from(contents.get(path) ?? '')]),
  };
  return overlay(base, top, removed);
}

/** Every folder that holds one of these paths, at any depth. */
export function foldersOf(paths: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const path of paths)
    for (let folder = dirname(path); folder !== '.' && !folders.has(folder); folder = dirname(folder))
      folders.add(folder);
  return folders;
}

/** What a Mac's disk compares: neither case nor the encoding of accents tells two names apart there. */
export function foldPath(path: string): string {
  return path.normalize('NFD').toLowerCase().toUpperCase().normalize('NFC');
}

/** Refuses two files or folders that would be one on a Mac, where the tree would not be the one that was hashed. */
export function refuseTwinNames(paths: Iterable<string>, where: string, fold = foldPath): void {
  const spellings = new Map<string, string>();
  for (const path of paths) {
    let name = '';
    for (const part of path.split('/')) {
      name = join(name, part);
      const twin = spellings.get(fold(name)) ?? name;
      spellings.set(fold(name), name);
      if (twin === name) continue;
      const how = twin.normalize() === name.normalize() ? 'the encoding of their accents' : 'case';
      throw new InputError({
        problem: `${where} has both ${twin} and ${name}, which differ only in ${how} and so are one name on a Mac.`,
        remedy: 'Rename or remove one of them.',
      });
    }
  }
}

export async function readTexts(tree: Tree, paths: string[]): Promise<Texts> {
  const texts: Texts = new Map(paths.map((path) => [path, null]));
  const present = [...texts.keys()].filter((path) => tree.files.has(path));
  for await (const [path, content] of tree.read(present)) texts.set(path, content.toString());
  return texts;
}

export function fingerprint(kind: FileKind | undefined, content: Buffer): string {
  return `${kind} ${sha256(content)}`;
}

export async function manifestOf(tree: Tree): Promise<Manifest> {
  const manifest: Manifest = new Map();
  for await (const [path, content] of tree.read([...tree.files.keys()]))
    manifest.set(path, fingerprint(tree.files.get(path), content));
  return manifest;
}

function hashManifest(manifest: Manifest): string {
  const lines = [...manifest].map(([path, print]) => `${path.normalize('NFC')}\0${print}\n`);
  return sha256(lines.sort().join(''));
}

export async function hashTree(tree: Tree): Promise<string> {
  return hashManifest(await manifestOf(tree));
}

export async function writeTree(tree: Tree, dir: string): Promise<void> {
  const paths = [...tree.files.keys()];
  for (const folder of new Set(['.', ...paths.map((path) => dirname(path))]))
    mkdirSync(join(dir, folder), { recursive: true });
  const links: [string, Buffer][] = [];
  for await (const [path, content] of tree.read(paths)) {
    const kind = tree.files.get(path);
    if (kind === 'link') links.push([path, content]);
    else writeFileSync(join(dir, path), content, { mode: kind === 'program' ? 0o755 : 0o644 });
  }
  // Links come last, so that nothing is ever written through one.
  for (const [path, target] of links) linkUnlessPresent(target.toString(), join(dir, path));
}

export function linkUnlessPresent(target: string, path: string): void {
  try {
    symlinkSync(target, path);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
}

/** The folder appears whole or not at all. */
export async function createFolder(
  dir: string,
  fill: (draft: string) => void | Promise<void>,
): Promise<void> {
  const draft = join(dirname(dir), `.${basename(dir)}.draft`);
  const discard = () => rmSync(draft, { recursive: true, force: true });
  discard();
  mkdirSync(draft, { recursive: true });
  try {
    await fill(draft);
    renameSync(draft, dir);
  } finally {
    discard();
  }
}
