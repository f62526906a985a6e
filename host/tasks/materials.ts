import { InputError, type Cause } from '../../core/errors.ts';
import { applyBreaks } from '../../core/tasks/breaks.ts';
import { distinctiveLines } from '../../core/tasks/making/fairness.ts';
import { changedLines } from '../../core/tasks/making/outline.ts';
import { sourceMatcher } from '../../core/tasks/paths.ts';
import { withRustTestsOf } from '../../core/tasks/rust-tests.ts';
import type { TaskSpec } from '../../core/tasks/task-file.ts';
import { openRepository } from '../system/git.ts';
import { isWithin } from '../system/paths.ts';
import { commitTree, ownFilesIn } from './commit-tree.ts';
import { readDefinition, type Definition } from './definition.ts';
import { RUNNERS } from './runners/index.ts';
import { EMPTY_TREE, only, overlay, readTexts, withContents, type Tree } from './tree.ts';

/** A task's trees, checked against its task.yaml. Nothing is on disk yet. */
export interface Materials {
  clean: Tree;
  /** What the model starts from. */
  start: Tree;
  /** The task's hidden/ folder. */
  hidden: Tree;
  /** Whether a trial's change to this path is graded. */
  isGraded: (path: string) => boolean;
  /** The graded files that the reference fix changes, adds or deletes. */
  fixed: string[];
  /** The commit's files that are in none of these trees. */
  leftOut: string[];
}

/** Which of a commit's files a stored proof was made without. `directory` is the task's. */
export type LeftOut = (paths: string[], directory: string) => string[];

export async function gatherMaterials(
  definition: Definition,
  projectDir: string,
  asProved?: LeftOut,
): Promise<Materials> {
  const { spec, breaks, hidden } = definition;
  const leftOut: string[] = [];
  const treeOf = async (commit: string | undefined) => {
    if (!spec || !commit) return undefined;
    const tree = await commitTree(await openRepository(projectDir), commit);
    leftOut.push(...(asProved?.([...tree.files.keys()], spec.directory) ?? (await ownFilesIn(tree))));
    return overlay(tree, EMPTY_TREE, leftOut);
  };
  const clean = (await treeOf(spec?.commit)) ?? definition.clean;
  const touched = [...new Set(breaks.map(({ file }) => file))];
  if (!spec) return { clean, start: clean, hidden, isGraded: () => false, fixed: [], leftOut };
  const undone = [...new Set([...spec.revert, ...touched])];
  const isGraded = sourceMatcher(spec, suiteOf(spec), [...clean.files.keys()], undone);
  const faults = layoutFaults(definition, spec, clean, isGraded);
  if (faults.length > 0) throw new InputError(...faults);

  const reverted = await revert(spec, clean, (await treeOf(spec.parent)) ?? EMPTY_TREE);
  const start = withContents(reverted, applyBreaks(await readTexts(clean, touched), breaks));
  return { clean, start, hidden, isGraded, fixed: undone.filter(isGraded), leftOut };
}

/** The lines by which a text would give a task's fix away. Any code may import what the fix imports. */
export async function linesOfFix(taskDir: string, projectDir: string): Promise<string[]> {
  const { clean, start, fixed } = await gatherMaterials(await readDefinition(taskDir), projectDir);
  const before = await readTexts(start, fixed);
  const files = [...(await readTexts(clean, fixed))].map(([path, after]) => {
    const [oldText, text] = [
      before.get(path) ?? '',
      (after ?? '').replace(/^\s*(import|from|use)\s.*/gm, ''),
    ];
    return { text, oldText, outline: undefined, ...changedLines(oldText, text) };
  });
  return distinctiveLines(files);
}

export function suiteOf(spec: TaskSpec): string[] {
  return spec.suite ?? RUNNERS[spec.runner].usualTests;
}

/** `tree` with the reference fix made in it. */
export function withFix(tree: Tree, { clean, fixed }: Materials): Tree {
  return takeFrom(clean, fixed, tree);
}

/** `tree` with the tests and the runner's configuration of the clean tree, and no others. */
export async function withTestsPutBack(tree: Tree, { clean, isGraded }: Materials): Promise<Tree> {
  if (tree === clean) return tree;
  const paths = [...new Set([...tree.files.keys(), ...clean.files.keys()])];
  const mixed = paths.filter((path) => isRust(path) && tree.files.has(path) && isGraded(path));
  const whole = paths.filter((path) => !isGraded(path));
  return takeRustTests(clean, mixed, takeFrom(clean, whole, tree));
}

async function revert({ revert, hidden }: TaskSpec, clean: Tree, parent: Tree): Promise<Tree> {
  const isSource = (path: string) => isRust(path) && !/(^|\/)tests(\/|\.rs$)/.test(path);
  const [hiddenInSource, hiddenFiles] = [hidden.filter(isSource), hidden.filter((path) => !isSource(path))];
  const tree = takeFrom(parent, [...revert, ...hiddenFiles], clean);
  const shown = revert.filter((path) => isSource(path) && clean.files.has(path) && !hidden.includes(path));
  return takeRustTests(parent, hiddenInSource, await takeRustTests(clean, shown, tree));
}

const isRust = (path: string) => path.endsWith('.rs');

/** `tree` with these paths as `other` has them, or absent if it has not. */
function takeFrom(other: Tree, paths: string[], tree: Tree): Tree {
  const absent = paths.filter((path) => !other.files.has(path));
  return overlay(tree, only(other, paths), absent);
}

async function takeRustTests(other: Tree, paths: string[], tree: Tree): Promise<Tree> {
  const [sources, tests] = [await readTexts(tree, paths), await readTexts(other, paths)];
  const changed = new Map<string, string>();
  for (const [path, source] of sources) {
    const text = source === null ? null : withRustTestsOf(source, tests.get(path) ?? '');
    if (text !== null && text !== source) changed.set(path, text);
  }
  return withContents(tree, changed);
}

function layoutFaults(
  { locate, breaks, hidden }: Definition,
  spec: TaskSpec,
  clean: Tree,
  isGraded: (path: string) => boolean,
): Cause[] {
  const faults: Cause[] = [];
  const fault = (where: string, problem: string, remedy: string) =>
    faults.push({ problem: `${where}: ${problem}.`, remedy });
  for (const path of spec.tests) {
    if ((clean.files.get(path) ?? 'link') === 'link')
      fault(locate('tests'), `the clean tree has no file ${path}`, 'List each test file by its exact path.');
    else if (!isWithin(spec.directory, path))
      fault(locate('tests'), `${path} lies outside "directory"`, "Give paths from the tree's top.");
    if (spec.editable.includes(path))
      fault(locate('editable'), `${path} is a test`, 'Take it out of "editable".');
  }
  if (spec.revert.length + breaks.length === 0)
    fault(locate('format'), 'nothing is undone', 'Give "revert" or "breaks".');
  if (spec.revert.length > 0 && !spec.parent)
    fault(locate('revert'), '"revert" takes its files from "parent"', 'Name that commit.');
  for (const path of hidden.files.keys()) {
    if (spec.tests.includes(path) || (clean.files.has(path) && isGraded(path)))
      fault(locate('tests'), `hidden/${path} would replace the file of that name`, 'Rename it.');
  }
  return faults;
}
