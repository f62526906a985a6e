import { readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { InputError, type Cause } from '../../core/errors.ts';
import { answerFinder, linesThatGiveAway, type FixedFile } from '../../core/tasks/answers.ts';
import { applyBreaks } from '../../core/tasks/breaks.ts';
import { isManifest, withTestSettingsOf } from '../../core/tasks/manifests.ts';
import { sourceMatcher } from '../../core/tasks/paths.ts';
import { withRustTestsOf } from '../../core/tasks/rust-tests.ts';
import type { TaskSpec } from '../../core/tasks/task-file.ts';
import { MEGABYTE } from '../system/files.ts';
import { openRepository } from '../system/git.ts';
import { isWithin, resolveUserPath } from '../system/paths.ts';
import { commitTree, ownFilesIn, partsOfCommits } from './commit-tree.ts';
import { readDefinition, type Definition } from './definition.ts';
import { walk } from './folder-tree.ts';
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
  /** The commit's files that are in none of these trees: this product's own, and those that hold the answer. */
  leftOut: string[];
}

/** Which of a commit's files a stored proof was made without. `directory` is the task's. */
export type LeftOut = (paths: string[], directory: string) => string[];

export async function gatherMaterials(
  definition: Definition,
  projectDir: string,
  asProved?: LeftOut,
): Promise<Materials> {
  const { spec, hidden } = definition;
  if (!spec) {
    const { clean } = definition;
    return { clean, start: clean, hidden, isGraded: () => false, fixed: [], leftOut: [] };
  }
  const leftOut: string[] = [];
  const treeOf = async (commit: string | undefined) => {
    if (!commit) return undefined;
    const tree = await commitTree(await openRepository(projectDir), commit);
    leftOut.push(...(asProved?.([...tree.files.keys()], spec.directory) ?? (await ownFilesIn(tree))));
    return overlay(tree, EMPTY_TREE, leftOut);
  };
  const { configuration } = spec;
  const later = configuration && (await commitTree(await openRepository(projectDir), configuration.commit));
  const own = (await treeOf(spec.commit)) ?? definition.clean;
  const whole = later ? overlay(own, only(later, configuration.files)) : own;
  const undone = undoneBy(definition);
  const isGraded = sourceMatcher(spec, suiteOf(spec), [...whole.files.keys()], undone);
  const faults = layoutFaults(definition, spec, whole, isGraded);
  if (faults.length > 0) throw new InputError(...faults);

  const begun = await startOf(definition, spec, whole, (await treeOf(spec.parent)) ?? EMPTY_TREE);
  const fixed = undone.filter(isGraded);
  const others = [...begun.files.keys()].filter(
    (path) => isGraded(path) && !isManifest(path) && !undone.includes(path),
  );
  // The author of a clean/ folder chose each file in it.
  const answers =
    spec.commit && !asProved
      ? await filesWithAnswer(
          only(begun, others),
          answerFinder(await changesOf(begun, whole, fixed), !spec.parent),
        )
      : [];
  const [clean, start] = [overlay(whole, EMPTY_TREE, answers), overlay(begun, EMPTY_TREE, answers)];
  return { clean, start, hidden, isGraded, fixed, leftOut: [...new Set([...leftOut, ...answers])] };
}

function undoneBy({ spec, breaks }: Definition): string[] {
  return [...new Set([...(spec?.revert ?? []), ...breaks.map(({ file }) => file)])];
}

async function startOf({ breaks }: Definition, spec: TaskSpec, clean: Tree, parent: Tree): Promise<Tree> {
  const touched = await readTexts(
    clean,
    breaks.map(({ file }) => file),
  );
  return withContents(await revert(spec, clean, parent), applyBreaks(touched, breaks));
}

async function changesOf(start: Tree, clean: Tree, paths: string[]): Promise<FixedFile[]> {
  const [before, after] = [await readTexts(start, paths), await readTexts(clean, paths)];
  return paths.map((path) => ({ path, oldText: before.get(path) ?? '', text: after.get(path) ?? '' }));
}

async function filesWithAnswer(tree: Tree, holdsAnswer: ReturnType<typeof answerFinder>): Promise<string[]> {
  const found: string[] = [];
  for await (const [path, content] of tree.read([...tree.files.keys()]))
    if (!content.includes(0) && holdsAnswer(path, content.toString())) found.push(path);
  return found;
}

/** A file of the checkout that the task's "dependencies" would show to a trial, and that holds the fix. */
export async function sharedAnswer(
  { commit, dependencies }: TaskSpec,
  { start, clean, fixed }: Materials,
  projectDir: string,
): Promise<string | undefined> {
  if (!commit || dependencies.length === 0) return undefined;
  const { root } = await openRepository(projectDir);
  const holdsAnswer = answerFinder(await changesOf(start, clean, fixed), true);
  for (const entry of dependencies.map((each) => resolveUserPath(root, each))) {
    const stats = statSync(entry, { throwIfNoEntry: false });
    if (!stats || !isWithin(root, entry)) continue;
    // Installed copies of the project are hidden in these.
    const isPackages = (_: string, name: string) => /^(node_modules|site-packages)$/.test(name);
    for (const [inner, file] of stats.isDirectory() ? walk(entry, isPackages) : [['', stats] as const]) {
      const path = join(entry, inner);
      const content = file.isFile() && file.size < MAX_SEARCHED_BYTES ? readFileSync(path) : undefined;
      if (content && !content.includes(0) && holdsAnswer(relative(root, path), content.toString()))
        return relative(root, path);
    }
  }
  return undefined;
}

const MAX_SEARCHED_BYTES = 32 * MEGABYTE;

/** The files of a task's fix and its own tests, at the start and in the clean tree. No other file is looked at. */
export async function readFix(definition: Definition, projectDir: string) {
  const { spec } = definition;
  if (!spec) return { clean: EMPTY_TREE, start: EMPTY_TREE, fixed: [] };
  const undone = undoneBy(definition);
  const paths = [...new Set([...undone, ...spec.tests])];
  const commits = [spec.commit, spec.parent].filter((commit) => commit !== undefined);
  const parts =
    commits.length > 0 ? await partsOfCommits(await openRepository(projectDir), commits, paths) : [];
  const [clean = EMPTY_TREE, parent = EMPTY_TREE] = spec.commit ? parts : [definition.clean, ...parts];
  const isTest = (path: string) => !isRust(path) && (spec.tests.includes(path) || spec.hidden.includes(path));
  return {
    clean,
    start: await startOf(definition, spec, clean, parent),
    fixed: undone.filter((path) => !isTest(path)),
  };
}

/** By the task's hash, since a command may ask several times for each of hundreds. */
const knownLines = new Map<string, string[]>();

/** The lines by which a text would give a task's fix away. */
export async function linesOfFix(taskDir: string, projectDir: string): Promise<string[]> {
  const definition = await readDefinition(taskDir);
  const known = knownLines.get(definition.task.hash);
  if (known) return known;
  const { clean, start, fixed } = await readFix(definition, projectDir);
  const lines = (await changesOf(start, clean, fixed)).flatMap(linesThatGiveAway);
  knownLines.set(definition.task.hash, lines);
  return lines;
}

export function suiteOf(spec: TaskSpec): string[] {
  return spec.suite ?? RUNNERS[spec.runner].usualTests;
}

/** `tree` with the reference fix made in it. */
export function withFix(tree: Tree, { clean, fixed }: Materials): Tree {
  return takeFrom(clean, fixed, tree);
}

/** `tree`, which was made from the start, with the tests and the runner's configuration of the clean tree. */
export async function withTestsPutBack(tree: Tree, { clean, start, isGraded }: Materials): Promise<Tree> {
  if (tree === clean) return tree;
  const isPutBack = (path: string) =>
    !isGraded(path) || (isManifest(path) && !tree.files.has(path) && start.files.has(path));
  const whole = [...new Set([...start.files.keys(), ...clean.files.keys()])].filter(isPutBack);
  const mixed = [...tree.files.keys()].filter((path) => (isRust(path) || isManifest(path)) && isGraded(path));
  return takeTestParts(clean, mixed, takeFrom(clean, whole, tree));
}

async function revert({ revert, hidden }: TaskSpec, clean: Tree, parent: Tree): Promise<Tree> {
  const isSource = (path: string) => isRust(path) && !/(^|\/)tests(\/|\.rs$)/.test(path);
  const [hiddenInSource, hiddenFiles] = [hidden.filter(isSource), hidden.filter((path) => !isSource(path))];
  const tree = takeFrom(parent, [...revert, ...hiddenFiles], clean);
  const shown = revert.filter((path) => isSource(path) && clean.files.has(path) && !hidden.includes(path));
  return takeTestParts(parent, hiddenInSource, await takeTestParts(clean, shown, tree));
}

const isRust = (path: string) => path.endsWith('.rs');

/** `tree` with these paths as `other` has them, or absent if it has not. */
function takeFrom(other: Tree, paths: string[], tree: Tree): Tree {
  const absent = paths.filter((path) => !other.files.has(path));
  return overlay(tree, only(other, paths), absent);
}

/** For files that hold source as well as tests or their settings. */
async function takeTestParts(other: Tree, paths: string[], tree: Tree): Promise<Tree> {
  const [sources, tests] = [await readTexts(tree, paths), await readTexts(other, paths)];
  const changed = new Map<string, string>();
  for (const [path, source] of sources) {
    if (source === null) continue;
    const wanted = tests.get(path) ?? '';
    const text = isRust(path) ? withRustTestsOf(source, wanted) : withTestSettingsOf(path, source, wanted);
    if (text !== source) changed.set(path, text);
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
