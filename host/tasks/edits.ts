import { existsSync, readFileSync, type Stats } from 'node:fs';
import { basename, join, parse } from 'node:path';
import ignore from 'ignore';
import * as z from 'zod';
import { errorCode } from '../../core/errors.ts';
import { oneLine } from '../../core/printable.ts';
import { holds } from '../../core/tasks/making/fairness.ts';
import { isManifest } from '../../core/tasks/manifests.ts';
import { isCode, isToolLitter, mayLoadUnasked } from '../../core/tasks/paths.ts';
import { unifiedDiff } from '../../core/tasks/unified-diff.ts';
import { MEGABYTE, readJson, writeAtomic, writeJson } from '../system/files.ts';
import { kindOf, readEntry, walk } from './folder-tree.ts';
import type { Materials } from './materials.ts';
import {
  fingerprint,
  foldersOf,
  foldPath,
  manifestOf,
  readTexts,
  type FileKind,
  type Manifest,
  type Tree,
} from './tree.ts';

const RECORD = 'edits.json';
const MAX_DIFFED_FILES = 200;

const Edits = z.object({
  format: z.literal(1),
  /** Graded files, whose content lies under files/. */
  written: z.array(z.string()),
  deleted: z.array(z.string()),
  /** Of the written files, each that is not of the kind that it was, or that is new and not a plain file. */
  kinds: z.array(z.tuple([z.string(), z.enum(['file', 'program', 'link'])])).default([]),
  /** Why the edits cannot be graded at all. */
  refused: z.array(z.string()),
  /** Changed, but not graded. */
  ignored: z.array(z.string()),
});
type Edits = z.infer<typeof Edits>;

/** A trial that was told to leave its tests alone, and changed them, was failed for that. */
const StoredEdits = Edits.extend({ tests_changed: z.array(z.string()).default([]) }).transform(
  ({ tests_changed, ...edits }): Edits => ({
    ...edits,
    refused: [
      ...tests_changed.map((path) => `The checker ${path} was changed or deleted.`),
      ...edits.refused,
    ],
  }),
);

/**
 * Keeps all that grading needs of a workspace in `editsDir`, and gives the diff of every change.
 * `added` are the dependencies that were put in the workspace, and are no part of the work.
 */
export async function captureEdits(
  { start, clean, hidden, fixed, isGraded }: Materials,
  added: string[],
  workspaceDir: string,
  editsDir: string,
): Promise<string> {
  const edits: Edits = { format: 1, written: [], deleted: [], kinds: [], refused: [], ignored: [] };
  const manifest = await manifestOf(start);
  const isIgnored = await ignoredByGit(start);
  // A file that the fix adds counts even if git was told to ignore it.
  const delivered = new Set([...fixed, ...foldersOf(fixed)]);
  const isUntracked = (path: string, isFolder: boolean) =>
    added.includes(path) || (!delivered.has(path) && isIgnored(path, isFolder));
  const found = inspectWorkspace(workspaceDir, manifest, isUntracked);
  if (typeof found === 'string') edits.refused.push(`The workspace cannot be graded: ${oneLine(found)}.`);
  const changes = typeof found === 'string' ? new Map<string, Change>() : found;
  const isGone = (path: string) => isDeletion(changes.get(path)) && isGraded(path);
  const staying = [...manifest.keys()].filter((path) => !isGone(path));
  const putBack = [...clean.files.keys(), ...hidden.files.keys()].filter((path) => !isGraded(path));
  const fits = fitsInto([...staying, ...putBack, ...added]);
  const isImported = await importedBySource(start, changes, isGraded);
  const isSource = (path: string) => isGraded(path) || (!manifest.has(path) && isImported(path));
  for (const [path, change] of changes) {
    if (!isSource(path) || !(manifest.has(path) || fits(path))) edits.ignored.push(path);
    // Such as a program that was built along the way.
    else if ('unusable' in change && !manifest.has(path)) edits.ignored.push(path);
    else if ('unusable' in change) edits.refused.push(oneLine(`${path} ${change.unusable}.`));
    else if (change.content === null) edits.deleted.push(path);
    else {
      writeAtomic(join(editsDir, 'files', path), change.content);
      edits.written.push(path);
      if (change.kind !== (start.files.get(path) ?? 'file')) edits.kinds.push([path, change.kind]);
    }
  }
  writeJson(join(editsDir, RECORD), edits);
  return describe(start, changes, [...edits.written, ...edits.deleted]);
}

/** A new file that the changed source has come to name is source too, even if it is named like a test. */
async function importedBySource(start: Tree, changes: Map<string, Change>, isGraded: Materials['isGraded']) {
  const before = await readTexts(
    start,
    [...changes.keys()].filter((path) => isGraded(path) && isCode(path)),
  );
  return (path: string) =>
    !mayLoadUnasked(path) &&
    [...before].some(([source, old]) => {
      const change = changes.get(source);
      const text = change && 'content' in change ? (change.content?.toString() ?? '') : '';
      return holds(text, parse(path).name) && !holds(old ?? '', parse(path).name);
    });
}

export function readEdits(editsDir: string) {
  const edits = readJson(join(editsDir, RECORD), StoredEdits);
  const contents = new Map<string, Buffer | null>(edits.deleted.map((path) => [path, null]));
  for (const path of edits.written) contents.set(path, readFileSync(join(editsDir, 'files', path)));
  return { ...edits, contents, kinds: new Map(edits.kinds) };
}

const isDeletion = (change?: Change) =>
  change !== undefined && 'content' in change && change.content === null;

/** A new file must not take the place of a folder or another file, even where names ignore case. */
function fitsInto(paths: string[]): (path: string) => boolean {
  const files = new Set(paths.map(foldPath));
  const folders = foldersOf(files);
  return (path) => {
    const folded = foldPath(path);
    return !folders.has(folded) && ![folded, ...foldersOf([folded])].some((part) => files.has(part));
  };
}

async function describe(start: Tree, changes: Map<string, Change>, first: string[]): Promise<string> {
  const paths = [...new Set([...first, ...changes.keys()])];
  const shown = paths.slice(0, MAX_DIFFED_FILES);
  const before = await readTexts(start, shown);
  const sections = shown.map((path) => {
    const change = changes.get(path) ?? GONE;
    if ('unusable' in change) return `# ${JSON.stringify(path)} ${change.unusable}\n`;
    const [old, text] = [before.get(path) ?? null, change.content?.toString() ?? null];
    const kind =
      change.content && change.kind !== (start.files.get(path) ?? 'file') ? change.kind : undefined;
    const note = kind ? `# ${JSON.stringify(path)} is now a ${kind}\n` : '';
    return note + (kind && old === text ? '' : unifiedDiff(path, old, text));
  });
  const rest = paths.length - shown.length;
  return sections.join('') + (rest > 0 ? `# ${rest} more files differ\n` : '');
}

const MAX_NEW_FILES = 20_000;
const MAX_FILE_BYTES = 2 * MEGABYTE;
const MAX_KEPT_BYTES = 32 * MEGABYTE;
/** Past this size a file is not even read to learn whether it changed. */
const MAX_READ_BYTES = 256 * MEGABYTE;

/** What a trial can bring about in its own workspace. Any other error is this machine's. */
const SABOTAGE = ['EACCES', 'ELOOP', 'ENAMETOOLONG', 'ENOENT', 'ENOTDIR'];

/** How one path differs from the start: its new content, null if it is gone, or why it cannot be used. */
type Change = { content: Buffer; kind: FileKind } | { content: null } | { unusable: string };
const GONE: Change = { content: null };

/**
 * Every difference between a workspace and its start, or why the workspace cannot be looked through.
 * What `isUntracked` picks is passed over, unless the start has it.
 */
function inspectWorkspace(
  dir: string,
  start: Manifest,
  isUntracked: (path: string, isFolder: boolean) => boolean,
): Map<string, Change> | string {
  const folders = foldersOf(start.keys());
  const changes = new Map<string, Change>([...start.keys()].map((path) => [path, GONE]));
  const skip = (path: string, name: string, isFolder: boolean) =>
    !start.has(path) &&
    !folders.has(path) &&
    // A folder with a .git of its own is a worktree or a clone that the trial made.
    (isToolLitter(name) || isUntracked(path, isFolder) || (isFolder && existsSync(join(dir, path, '.git'))));
  let added = 0;
  let kept = 0;
  try {
    for (const [path, stats] of walk(dir, skip)) {
      if (!start.has(path) && ++added > MAX_NEW_FILES) return `it holds over ${MAX_NEW_FILES} new files`;
      // The client's sandbox leaves empty dotfiles where it mounted something.
      if (!start.has(path) && stats.size === 0 && /(^|\/)\.(?!(git)?keep$)/.test(path)) continue;
      const change = compare(dir, path, stats, start.get(path), MAX_KEPT_BYTES - kept);
      if (change) changes.set(path, change);
      else changes.delete(path);
      if (change && 'content' in change) kept += change.content?.length ?? 0;
    }
  } catch (error) {
    if (!SABOTAGE.includes(errorCode(error) ?? '')) throw error;
    return `part of it cannot be read (${errorCode(error)})`;
  }
  return changes;
}

function compare(
  dir: string,
  path: string,
  stats: Stats,
  before: string | undefined,
  room: number,
): Change | undefined {
  const kind = kindOf(stats);
  if (!kind) return { unusable: 'is not a regular file' };
  const tooLarge = { unusable: `is past the limit of ${MAX_FILE_BYTES / MEGABYTE} MB` };
  if (stats.size > (before ? MAX_READ_BYTES : MAX_FILE_BYTES)) return tooLarge;
  const content = readEntry(join(dir, path), kind);
  if (fingerprint(kind, content) === before) return undefined;
  // A runner reads and writes Rust's source and the manifests from outside the sandbox.
  const mayBeLink = staysInside(path, content.toString()) && !path.endsWith('.rs') && !isManifest(path);
  if (kind === 'link' && !mayBeLink) return { unusable: 'is a link, not a regular file' };
  if (content.length > MAX_FILE_BYTES) return tooLarge;
  return content.length > room
    ? { unusable: `is past the limit of ${MAX_KEPT_BYTES / MEGABYTE} MB for all changes` }
    : { content, kind };
}

/** Whether a link only climbs its own folders and then descends. No chain of such links leads out of a tree. */
function staysInside(path: string, target: string): boolean {
  const parts = target.split('/').filter((part) => part !== '.' && part !== '');
  const climbs = parts.lastIndexOf('..') + 1;
  return (
    !target.startsWith('/') &&
    climbs < path.split('/').length &&
    parts.slice(0, climbs).every((part) => part === '..')
  );
}

/** By the start's own .gitignore files. What a build or a coverage run leaves is no part of the work. */
async function ignoredByGit(start: Tree): Promise<(path: string, isFolder: boolean) => boolean> {
  const files = [...start.files.keys()].filter((path) => basename(path) === '.gitignore');
  const lists = [...(await readTexts(start, files))].map(([file, text]) => ({
    prefix: file.slice(0, -'.gitignore'.length),
    rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(text ?? ''),
  }));
  // The deepest file that has a word on a path decides.
  lists.sort((a, b) => b.prefix.length - a.prefix.length);
  return (path, isFolder) =>
    lists
      .filter(({ prefix }) => path.startsWith(prefix))
      .map(({ prefix, rules }) => rules.test(path.slice(prefix.length) + (isFolder ? '/' : '')))
      .find(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false;
}
