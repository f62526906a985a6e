import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { unifiedDiff } from '../../core/tasks/unified-diff.ts';
import { oneLine } from '../../core/text.ts';
import { readJson, writeAtomic, writeJson } from '../system/files.ts';
import { foldPath, readTexts, type Manifest, type Tree } from './tree.ts';

const RECORD = 'edits.json';
const MAX_DIFFED_FILES = 200;

const Edits = z.object({
  format: z.literal(1),
  /** Editable files, whose content lies under files/. */
  written: z.array(z.string()),
  deleted: z.array(z.string()),
  tests_changed: z.array(z.string()),
  /** Why the edits cannot be graded at all. */
  refused: z.array(z.string()),
  /** Changed, but not editable. */
  ignored: z.array(z.string()),
});
export type Edits = z.infer<typeof Edits>;

/** The start that a workspace is compared with, and what may be changed in it. */
export interface Baseline {
  tree: Tree;
  manifest: Manifest;
  tests: string[];
  /** Dependencies and build output, which are not looked through. */
  isUntracked: (path: string, isFolder: boolean) => boolean;
  /** For ordinary work: the tests and configuration that grading puts back. */
  putBack?: string[];
  isEditable: (path: string) => boolean;
}

/** Keeps all that grading needs of a workspace in `editsDir`, and gives the diff of every change. */
export async function captureEdits(start: Baseline, workspaceDir: string, editsDir: string): Promise<string> {
  const edits: Edits = { format: 1, written: [], deleted: [], tests_changed: [], refused: [], ignored: [] };
  const found = inspectWorkspace(workspaceDir, start.manifest, start.isUntracked);
  if (typeof found === 'string') edits.refused.push(`The workspace cannot be graded: ${oneLine(found)}.`);
  const changes = typeof found === 'string' ? new Map<string, Change>() : found;
  const isGone = (path: string) => isDeletion(changes.get(path)) && start.isEditable(path);
  const staying = [...start.manifest.keys()].filter((path) => !start.putBack || !isGone(path));
  const fits = fitsInto([...staying, ...(start.putBack ?? [])]);
  for (const [path, change] of changes) {
    if (start.tests.includes(path)) edits.tests_changed.push(path);
    else if (!start.isEditable(path) || !(start.manifest.has(path) || fits(path))) edits.ignored.push(path);
    // Such as a program that was built along the way.
    else if ('unusable' in change && start.putBack && !start.manifest.has(path)) edits.ignored.push(path);
    else if ('unusable' in change) edits.refused.push(oneLine(`${path} ${change.unusable}.`));
    else if (change.content === null) edits.deleted.push(path);
    else {
      writeAtomic(join(editsDir, 'files', path), change.content);
      edits.written.push(path);
    }
  }
  writeJson(join(editsDir, RECORD), edits);
  return describe(start, changes, [...edits.written, ...edits.deleted, ...edits.tests_changed]);
}

export function readEdits(editsDir: string): Edits & { contents: Map<string, Buffer | null> } {
  const edits = readJson(join(editsDir, RECORD), Edits);
  const contents = new Map<string, Buffer | null>(edits.deleted.map((path) => [path, null]));
  for (const path of edits.written) contents.set(path, readFileSync(join(editsDir, 'files', path)));
  return { ...edits, contents };
}

const isDeletion = (change?: Change) => change !== undefined && 'content' in change && change.content === null;

/** A new file must not take the place of a folder or another file, even where names ignore case. */
function fitsInto(paths: string[]): (path: string) => boolean {
  const files = new Set(paths.map(foldPath));
  const folders = foldersOf(files);
  return (path) => {
    const folded = foldPath(path);
    return !folders.has(folded) && ![folded, ...foldersOf([folded])].some((part) => files.has(part));
  };
}

async function describe(start: Baseline, changes: Map<string, Change>, first: string[]): Promise<string> {
  const paths = [...new Set([...first, ...changes.keys()])];
  const shown = paths.slice(0, MAX_DIFFED_FILES);
  const before = await readTexts(start.tree, shown);
  const sections = shown.map((path) => {
    const change = changes.get(path) ?? { content: null };
    if ('unusable' in change) return `# ${JSON.stringify(path)} ${change.unusable}\n`;
    return unifiedDiff(path, before.get(path) ?? null, change.content?.toString() ?? null);
  });
  const rest = paths.length - shown.length;
  return sections.join('') + (rest > 0 ? `# ${rest} more files differ\n` : '');
}
