import { readFileSync, type Stats } from 'node:fs';
import { basename, join } from 'node:path';
import ignore from 'ignore';
import * as z from 'zod';
import { errorCode } from '../../core/errors.ts';
import { oneLine } from '../../core/printable.ts';
import { isEditorLitter } from '../../core/tasks/paths.ts';
import { unifiedDiff } from '../../core/tasks/unified-diff.ts';
import { MEGABYTE, readJson, writeAtomic, writeJson } from '../system/files.ts';
import { kindOf, readEntry, walk } from './folder-tree.ts';
import type { Materials } from './materials.ts';
import { fingerprint, foldersOf, foldPath, manifestOf, readTexts, type Manifest, type Tree } from './tree.ts';

const RECORD = 'edits.json';
const MAX_DIFFED_FILES = 200;

const Edits = z.object({
  format: z.literal(1),
  /** Graded files, whose content lies under files/. */
  written: z.array(z.string()),
  deleted: z.array(z.string()),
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
 * `dependencies` were linked into the workspace, and are no part of the work.
 */
export async function captureEdits(
  { start, clean, hidden, fixed, isGraded }: Materials,
  dependencies: string[],
  workspaceDir: string,
  editsDir: string,
): Promise<string> {
  const edits: Edits = { format: 1, written: [], deleted: [], refused: [], ignored: [] };
  const manifest = await manifestOf(start);
  const isIgnored = await ignoredByGit(start);
  // A file that the fix adds counts even if git was told to ignore it.
  const delivered = new Set([...fixed, ...foldersOf(fixed)]);
  const isUntracked = (path: string, isFolder: boolean) =>
    dependencies.includes(path) || (!delivered.has(path) && isIgnored(path, isFolder));
  const found = inspectWorkspace(workspaceDir, manifest, isUntracked);
  if (typeof found === 'string') edits.refused.push(`The workspace cannot be graded: ${oneLine(found)}.`);
  const changes = typeof found === 'string' ? new Map<string, Change>() : found;
  const isGone = (path: string) => isDeletion(changes.get(path)) && isGraded(path);
  const staying = [...manifest.keys()].filter((path) => !isGone(path));
  const putBack = [...clean.files.keys(), ...hidden.files.keys()].filter((path) => !isGraded(path));
  const fits = fitsInto([...staying, ...putBack]);
  for (const [path, change] of changes) {
    if (!isGraded(path) || !(manifest.has(path) || fits(path))) edits.ignored.push(path);
    // Such as a program that was built along the way.
    else if ('unusable' in change && !manifest.has(path)) edits.ignored.push(path);
    else if ('unusable' in change) edits.refused.push(oneLine(`${path} ${change.unusable}.`));
    else if (change.content === null) edits.deleted.push(path);
    else {
      writeAtomic(join(editsDir, 'files', path), change.content);
      edits.written.push(path);
    }
  }
  writeJson(join(editsDir, RECORD), edits);
  return describe(start, changes, [...edits.written, ...edits.deleted]);
}

export function readEdits(editsDir: string): Edits & { contents: Map<string, Buffer | null> } {
  const edits = readJson(join(editsDir, RECORD), StoredEdits);
  const contents = new Map<string, Buffer | null>(edits.deleted.map((path) => [path, null]));
  for (const path of edits.written) contents.set(path, readFileSync(join(editsDir, 'files', path)));
  return { ...edits, contents };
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
    const change = changes.get(path) ?? { content: null };
    if ('unusable' in change) return `# ${JSON.stringify(path)} ${change.unusable}\n`;
    return unifiedDiff(path, before.get(path) ?? null, change.content?.toString() ?? null);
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
type Change = { content: Buffer | null } | { unusable: string };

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
  const changes = new Map<string, Change>([...start.keys()].map((path) => [path, { content: null }]));
  const skip = (path: string, name: string, isFolder: boolean) =>
    !start.has(path) && !folders.has(path) && (isEditorLitter(name) || isUntracked(path, isFolder));
  let added = 0;
  let kept = 0;
  try {
    for (const [path, stats] of walk(dir, skip)) {
      if (!start.has(path) && ++added > MAX_NEW_FILES) return `it holds over ${MAX_NEW_FILES} new files`;
      // The client's sandbox leaves empty dotfiles where it mounted something.
      if (!start.has(path) && stats.size === 0 && /(^|\/)\./.test(path)) continue;
      const change = compare(join(dir, path), stats, start.get(path), MAX_KEPT_BYTES - kept);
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

function compare(path: string, stats: Stats, before: string | undefined, room: number): Change | undefined {
  const kind = kindOf(stats);
  if (!kind) return { unusable: 'is not a regular file' };
  const tooLarge = { unusable: `is past the limit of ${MAX_FILE_BYTES / MEGABYTE} MB` };
  if (stats.size > (before ? MAX_READ_BYTES : MAX_FILE_BYTES)) return tooLarge;
  const content = readEntry(path, kind);
  // Making a file executable, or not, changes nothing that is graded.
  const kinds = kind === 'link' ? [kind] : (['file', 'program'] as const);
  if (before && kinds.some((each) => fingerprint(each, content) === before)) return undefined;
  if (kind === 'link') return { unusable: 'is a link, not a regular file' };
  if (content.length > MAX_FILE_BYTES) return tooLarge;
  return content.length > room
    ? { unusable: `is past the limit of ${MAX_KEPT_BYTES / MEGABYTE} MB for all changes` }
    : { content };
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
