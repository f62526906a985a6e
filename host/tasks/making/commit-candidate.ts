import { answerFinder } from '../../../core/tasks/answers.ts';
import {
  asksForPackage,
  DEPENDENCY_BUMP,
  isGenerated,
  MANIFEST,
  MAX_LINES,
  TOO_LARGE,
} from '../../../core/tasks/making/choice.ts';
import {
  fixQuoteFinder,
  holds,
  isMostlyTexts,
  needsOf,
  type Need,
} from '../../../core/tasks/making/fairness.ts';
import { holdBack, type HeldBack } from '../../../core/tasks/making/held-back.ts';
import { changedLines, partOf, type ChangedFile } from '../../../core/tasks/making/outline.ts';
import { entryOf, faultOfTyped, requestOfMessage } from '../../../core/tasks/making/request.ts';
import { isManifest } from '../../../core/tasks/manifests.ts';
import {
  isBuilt,
  isCode,
  isSource,
  layoutOf,
  suiteMatcher,
  testSupportMatcher,
} from '../../../core/tasks/paths.ts';
import { withRustTestsOf } from '../../../core/tasks/rust-tests.ts';
import { projectTree } from '../commit-tree.ts';
import { readTexts, type Tree } from '../tree.ts';
import type { Candidate, Dropped } from './candidate.ts';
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

/** What a commit would be as a task, by reading its files. No test is run. */
export async function candidateOfCommit(
  commit: Commit,
  project: Project,
  { onlyFailingTests, typed }: { onlyFailingTests: boolean; typed?: string[] | undefined },
): Promise<Candidate | Dropped> {
  const { repository, testPatterns } = project;
  const { directory } = repository;
  const [after, before] = await Promise.all([
    projectTree(repository, commit.id),
    projectTree(repository, commit.parent),
  ]);
  const paths = commit.paths.filter((path) => after.files.has(path) || before.files.has(path));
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
  const sources = wholeSources.map((file) => partOf(file, 'source')).filter((file) => linesIn(file) > 0);
  const inlineTests = wholeSources.map((file) => partOf(file, 'tests')).filter(({ added }) => added.size > 0);
  const testFiles = [...(await read(testPaths.filter(isCode))), ...inlineTests];
  const tests = testFiles
    .filter((file) => file.text !== '' && (layout.tests.includes(file.path) || inlineTests.includes(file)))
    .map(({ path }) => path);
  const size = { files: sources.length, lines: sources.reduce((sum, file) => sum + linesIn(file), 0) };
  if (sources.length === 0) return { dropped: 'the commit changes no source' };
  if (tests.length === 0) return { dropped: 'the commit changes no test' };
  if (size.lines > MAX_LINES) return { dropped: TOO_LARGE };
  if (sources.some(({ path, text }) => isGenerated(path, text)))
    return { dropped: 'the commit changes generated files' };
  if (asksForPackage((await read(others.filter((path) => MANIFEST.test(path)))).flatMap(addedText)))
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

  const candidate: Candidate = {
    name: taskNameOf(commit),
    origin: 'Made by `calibrate tasks mine`: the commit below, with its change undone.',
    subject: commit.subject.trim() || taskNameOf(commit),
    size,
    commit: commit.id,
    parent: commit.parent,
    tests,
    // Other data and configuration stay as the commit left them, since no check could tell what the tests need of them.
    revert: [...layout.sources, ...others.filter((path) => isUndone(path) || quoting.includes(path))],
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

  const quotesFix = fixQuoteFinder(sources);
  const text = typed?.join('\n\n');
  const fault =
    text && (canBeFair ? faultOfTyped(text, quotesFix) : 'could not say all that the tests expect');
  const entry = (await read(others.filter(isChangelog))).flatMap((file) => entryOf(addedText(file)));
  const request =
    text && !fault
      ? { kind: 'session' as const, text }
      : requestOfMessage(commit.message, entry.length <= MAX_CHANGELOG_LINES ? entry : [], quotesFix);
  if (fault) candidate.whyNotTyped = fault;
  if (!request || !canBeFair) return candidate;
  const hidden = [...testPaths, ...inlineTests.map(({ path }) => path)];
  return { ...candidate, hidden, request: { ...request, given: needs.map((need) => need.text) } };
}

const linesIn = ({ added, removed }: ChangedFile) => added.size + removed.size;

function addedText({ text, added }: ChangedFile): string[] {
  return text.split('\n').filter((_, index) => added.has(index + 1));
}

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
  const held = holdBack(tests, failing, { directory, alikeOnly: true });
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
