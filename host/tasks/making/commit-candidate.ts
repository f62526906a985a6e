import { basename, dirname } from 'node:path';
import { applyPatch, structuredPatch } from 'diff';
import { answerFinder } from '../../../core/tasks/answers.ts';
import type { Texts } from '../../../core/tasks/breaks.ts';
import {
  asksForPackage,
  DEPENDENCY_BUMP,
  isGenerated,
  MANIFEST,
  MAX_LINES,
  TOO_LARGE,
} from '../../../core/tasks/making/choice.ts';
import type { Dropped } from '../../../core/tasks/making/drops.ts';
import {
  fixQuoteFinder,
  holds,
  isMostlyTexts,
  needsOf,
  type Need,
} from '../../../core/tasks/making/fairness.ts';
import { holdBack, type HeldBack } from '../../../core/tasks/making/held-back.ts';
import { addedLines, changedLines, partOf, type ChangedFile } from '../../../core/tasks/making/outline.ts';
import { entryOf, faultOfTyped, requestOfMessage, type Request } from '../../../core/tasks/making/request.ts';
import { isManifest } from '../../../core/tasks/manifests.ts';
import {
  ancestry,
  belongsToTests,
  isBuilt,
  isCode,
  isSource,
  layoutOf,
  suiteMatcher,
  testSupportMatcher,
} from '../../../core/tasks/paths.ts';
import { withRustTestsOf } from '../../../core/tasks/rust-tests.ts';
import { unifiedDiff } from '../../../core/tasks/unified-diff.ts';
import { isWithin } from '../../system/paths.ts';
import { projectTree } from '../commit-tree.ts';
import { readTexts, withContents, type Tree } from '../tree.ts';
import type { Candidate } from './candidate.ts';
import type { Commit } from './history.ts';
import { regularFiles, type Project } from './project.ts';
import { outlineOf } from './syntax.ts';

/** A changelog, a changeset or a news fragment. */
const CHANGELOG =
  /(^|\/)\.?(change(s|log|sets?)?|news(fragments)?|history|release[-_]?notes|upcoming[-_]changes|unreleased)([.\-_][^/]*)?(\/|$)/i;
/** Notes that a commit changes describe its fix, so they are taken back with it. */
const NOTES = /\.(md|mdx|rst|adoc)$|(^|\/)(docs?\/|(CHANGE|NEWS|HISTORY|RELEASE)[^/]*(\/|$))/i;
/** More lines than this are a release's notes, and not one commit's. */
const MAX_CHANGELOG_LINES = 15;
/** No request says what is in these, to the letter. */
const RECORDED_OUTPUT =
  /\.(snap|golden|ambr|stderr|stdout)$|(^|\/)(__snapshots__|snapshots|goldens?|expected)\//;
/** A longer list of names and texts would be most of the fix. */
const MAX_GIVEN = 12;

export const isChangelog = (path: string) =>
  CHANGELOG.test(path) && !path.endsWith('.json') && !isSource(path);

export const taskNameOf = ({ id }: Commit) => `commit-${id.slice(0, 10)}`;

/** Where a commit can be undone, the most faithful first. The later ones are for a tree that today's dependencies break. */
export const TREES = ['its own tree', "its own tree with today's configuration", "today's tree"] as const;

const CONFIGURATION =
  /^(?!.*(lint|prettier|css|tailwind|cypress|playwright))(.+\.config\.[cm]?[jt]s|tsconfig.*\.json|\.(babel|swc|mocha)rc.*|bunfig\.toml|pytest\.ini)$/;

interface Reading {
  onlyFailingTests: boolean;
  typed?: string[] | undefined;
  on?: (typeof TREES)[number];
  build?: string | undefined;
}

/** What a commit would be as a task, by reading its files. No test is run. */
export async function candidateOfCommit(
  commit: Commit,
  project: Project,
  { onlyFailingTests, typed, on = 'its own tree', build }: Reading,
): Promise<Candidate | Dropped> {
  const { repository, testPatterns } = project;
  const { directory } = repository;
  const [made, parent] = await Promise.all([
    projectTree(repository, commit.id),
    projectTree(repository, commit.parent),
  ]);
  const changed = commit.paths.filter((path) => made.files.has(path) || parent.files.has(path));
  const files = on === TREES[1] ? await changedConfiguration(made, changed, project) : undefined;
  if (files?.length === 0) return { dropped: 'its configuration is the same' };
  const isToday = on === "today's tree";
  const undone = isToday ? await undoToday(changed, made, parent, project) : undefined;
  if (isToday && !undone) return { dropped: 'later commits rewrote what it changed' };
  const [after, before] = undone ? [project.tree, withContents(project.tree, undone)] : [made, parent];
  const paths = undone ? [...undone.keys()] : changed;
  const supportsTests = testSupportMatcher(
    [...after.files.keys(), ...before.files.keys()],
    suiteMatcher(testPatterns, directory),
  );
  const layout = layoutOf(paths, directory, testPatterns, supportsTests);
  const testPaths = paths.filter(
    (path) => !layout.sources.includes(path) && (layout.tests.includes(path) || supportsTests(path)),
  );
  const others = paths.filter((path) => !layout.sources.includes(path) && !testPaths.includes(path));
  const read = (some: string[]) => readChanges(before, after, some);

  const wholeSources = await read(layout.sources);
  const inlineTests = wholeSources.map((file) => partOf(file, 'tests')).filter(({ added }) => added.size > 0);
  const testFiles = [...(await read(testPaths.filter(isCode))), ...inlineTests];
  // The tests of one package of a monorepo may need what the commit did to another.
  const elsewhere = await read(
    others.filter((path) => isCode(path) && !isBuilt(path) && !isWithin(directory, path)),
  );
  const sources = [
    ...wholeSources.map((file) => partOf(file, 'source')).filter((file) => linesIn(file) > 0),
    ...elsewhere.filter((file) => needsOf([file], testFiles).length > 0),
  ];
  const tests = testFiles
    .filter((file) => file.text !== '' && (layout.tests.includes(file.path) || inlineTests.includes(file)))
    .map(({ path }) => path);
  const size = { files: sources.length, lines: sources.reduce((sum, file) => sum + linesIn(file), 0) };
  if (sources.length === 0) return { dropped: 'the commit changes no source' };
  if (tests.length === 0) return { dropped: 'the commit changes no test' };
  if (size.lines > MAX_LINES) return { dropped: TOO_LARGE };
  if (sources.some(({ path, text }) => isGenerated(path, text)))
    return { dropped: 'the commit changes generated files' };
  if (paths.some((path) => path.endsWith('.prisma')))
    return { dropped: 'the commit changes a Prisma schema, which the installed client has already' };
  if (asksForPackage((await read(others.filter((path) => MANIFEST.test(path)))).flatMap(addedLines)))
    return { dropped: DEPENDENCY_BUMP };

  const needs = await withoutKnown(needsOf(sources, testFiles), before);
  if (needs.some(({ isPrivate }) => isPrivate)) return { dropped: 'the tests reach for new private names' };

  const isUndone = (path: string) => NOTES.test(path) || isChangelog(path) || isSource(path) || isBuilt(path);
  const holdsAnswer = answerFinder(wholeSources, false);
  const data = await readTexts(
    after,
    others.filter((path) => !isUndone(path) && !isManifest(path)),
  );
  const quoting = [...data.keys()].filter((path) => holdsAnswer(path, data.get(path) ?? ''));
  const isReadable = [...sources, ...testFiles].every(({ outline }) => outline);

  // Other data and configuration stay as the commit left them, since no check could tell what the tests need of them.
  const fix = [...layout.sources, ...others.filter((path) => isUndone(path) || quoting.includes(path))];
  const today = await readTexts(after, undone ? paths : []);
  const patchOf = (some: string[]) =>
    some.map((path) => unifiedDiff(path, today.get(path) ?? null, undone?.get(path) ?? null)).join('');

  const candidate: Candidate = {
    name: taskNameOf(commit),
    origin: `Made by \`calibrate tasks mine\`: the commit below, with ${undone ? `the change of ${commit.id}` : 'its change'} undone.`,
    subject: commit.subject.trim() || taskNameOf(commit),
    size,
    ...(undone
      ? { commit: project.head, revert: [], patch: patchOf(fix) }
      : { commit: commit.id, parent: commit.parent, revert: fix }),
    ...(files && { configuration: { commit: project.head, files } }),
    ...(build && { build }),
    tests,
    hidden: [],
    breaks: [],
    holdBack: testFiles.every(({ outline }) => outline)
      ? (failing) => holdBackFairly(sources, testFiles, failing, directory)
      : undefined,
    changes: { sources, tests: testFiles },
  };
  const canBeFair =
    needs.length <= MAX_GIVEN &&
    !needs.some(({ isBody }) => isBody) &&
    !isMostlyTexts(sources) &&
    isReadable &&
    !testPaths.some((path) => RECORDED_OUTPUT.test(path));
  if (onlyFailingTests) return candidate;

  const quotesFix = fixQuoteFinder([...sources, ...elsewhere]);
  const text = typed?.join('\n\n');
  const fault =
    text && (canBeFair ? faultOfTyped(text, quotesFix) : 'could not say all that the tests expect');
  const entry = (await readChanges(parent, made, changed.filter(isChangelog))).flatMap((file) =>
    entryOf(addedLines(file)),
  );
  const request =
    text && !fault
      ? { kind: 'session' as const, text }
      : requestOfMessage(commit.message, entry.length <= MAX_CHANGELOG_LINES ? entry : [], quotesFix);
  if (fault) candidate.whyNotAsked = `What you typed for ${candidate.name} ${fault}`;
  if (!canBeFair) return candidate;
  const asking = (asked: Request): Candidate => ({
    ...candidate,
    hidden: [...testPaths, ...inlineTests.map(({ path }) => path)],
    ...(undone && { patch: patchOf([...fix, ...testPaths]) }),
    request: { ...asked, given: needs.map((need) => need.text) },
  });
  const withRequest = (written: string) => {
    const fit = requestOfMessage(written, [], quotesFix);
    return fit && asking({ ...fit, kind: 'model-written' });
  };
  const unasked = { ...candidate, withRequest };
  if (request?.kind === 'session')
    unasked.whyNotAsked = `What you typed for ${candidate.name} says too little`;
  return request ? { ...asking(request), unasked } : unasked;
}

/** The settings of the build and the runner that have changed since a commit, which did not itself change them. */
async function changedConfiguration(
  made: Tree,
  changed: string[],
  { tree, repository }: Project,
): Promise<string[]> {
  const folders = ancestry(repository.directory);
  const paths = [...tree.files.keys()].filter(
    (path) =>
      folders.includes(dirname(path)) && CONFIGURATION.test(basename(path)) && !changed.includes(path),
  );
  const [then, today] = [await readTexts(made, paths), await readTexts(tree, paths)];
  return paths.filter((path) => then.get(path) !== today.get(path));
}

/** The files of the newest tree as they would be without a commit. Undefined if later work stands in the way. */
async function undoToday(
  paths: string[],
  made: Tree,
  parent: Tree,
  { tree, layout }: Project,
): Promise<Texts | undefined> {
  // A Rust file holds its tests, which only a commit's own tree can tell from its source.
  if (paths.some((path) => path.endsWith('.rs'))) return undefined;
  /** A file that is gone is taken to have moved, if one other has its name. */
  const placeOf = (path: string) => {
    const isGone = made.files.has(path) && !tree.files.has(path);
    const namesakes = isGone
      ? [...tree.files.keys()].filter((each) => basename(each) === basename(path) && !made.files.has(each))
      : [];
    return namesakes.length === 1 ? namesakes.join('') : path;
  };
  const [olds, news] = [await readTexts(parent, paths), await readTexts(made, paths)];
  const todays = await readTexts(tree, paths.map(placeOf));
  const undone: Texts = new Map();
  for (const [then, text] of news) {
    const path = placeOf(then);
    const [old = null, today = null] = [olds.get(then), todays.get(path)];
    if ([old, today].some((each) => each?.includes('\0')) || (old ?? '') === (today ?? '')) continue;
    const without = today === text ? old : today && old && text ? withoutChange(today, old, text) : undefined;
    if (without !== undefined) undone.set(path, without);
    // Tests that were rewritten since are hidden whole.
    else if (layout.tests.includes(path)) undone.set(path, null);
    else if (isSource(path) && !belongsToTests(path)) return undefined;
  }
  return undone;
}

function withoutChange(today: string, old: string, text: string): string | undefined {
  const undoWith = (context: number) =>
    applyPatch(today, structuredPatch('', '', text, old, '', '', { context }));
  return undoWith(3) || undoWith(1) || undefined;
}

const linesIn = ({ added, removed }: ChangedFile) => added.size + removed.size;

/** With LF endings, as on any machine. */
export async function readChanges(before: Tree, after: Tree, paths: string[]): Promise<ChangedFile[]> {
  const [olds, texts] = await Promise.all([readTexts(before, paths), readTexts(after, paths)]);
  return paths.map((path) => {
    const [oldText = '', text = ''] = [olds, texts].map((each) => each.get(path)?.replaceAll('\r\n', '\n'));
    const outlines = { outline: outlineOf(path, text), oldOutline: outlineOf(path, oldText) };
    return { path, text, oldText, ...outlines, ...changedLines(oldText, text) };
  });
}

/** Leaves out what the model can read for itself, anywhere in the old code and its tests. */
async function withoutKnown(needs: Need[], before: Tree): Promise<Need[]> {
  const unknown = new Set(needs.flatMap(({ unlessKnown }) => unlessKnown ?? []));
  for await (const [, content] of unknown.size > 0 ? before.read(regularFiles(before).filter(isCode)) : []) {
    const text = content.toString();
    for (const part of unknown) if (holds(text, part)) unknown.delete(part);
    if (unknown.size === 0) break;
  }
  return needs.filter(({ unlessKnown }) => unlessKnown?.some((part) => unknown.has(part)) ?? true);
}

/** Nothing is held back if that would hide a name or a literal which no shown test has. */
function holdBackFairly(
  sources: ChangedFile[],
  tests: ChangedFile[],
  failing: string[],
  directory: string,
): HeldBack[] {
  const held = holdBack(tests, failing, { directory });
  const shown = tests.map((file) => {
    const taken = held.find((each) => each.file.path === file.path)?.file.added;
    return { ...file, added: new Set([...file.added].filter((line) => !taken?.has(line))) };
  });
  if (needsOf(sources, shown).length < needsOf(sources, tests).length) return [];
  // A Rust file that holds both starts with its old source.
  return held.map((each) =>
    sources.some(({ path }) => path === each.file.path)
      ? { ...each, shownText: withRustTestsOf(each.file.oldText, each.shownText) }
      : each,
  );
}
