import type { Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import ignore from 'ignore';
import { errorCode } from '../../core/errors.ts';
import { isEditorLitter } from '../../core/tasks/paths.ts';
import { MEGABYTE } from '../system/files.ts';
import { kindOf, readEntry, walk } from './folder-tree.ts';
import { fingerprint, readTexts, type Manifest, type Tree } from './tree.ts';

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
export async function ignoredByGit(start: Tree): Promise<(path: string, isFolder: boolean) => boolean> {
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
