import { InputError } from '../../../core/errors.ts';
import { layoutOf } from '../../../core/tasks/making/layout.ts';
import { belongsToTests } from '../../../core/tasks/paths.ts';
import { unifiedDiff } from '../../../core/tasks/unified-diff.ts';
import { readHistory, resolveCommit, type Commit } from '../../system/git.ts';
import { commitTree } from '../commit-tree.ts';
import { readTexts, type Tree } from '../tree.ts';
import type { Candidate } from './candidate.ts';
import type { Source } from './harvest.ts';
import { lookAhead } from './look-ahead.ts';
import { regularFiles, type Project } from './project.ts';
import type { Dropped } from './workshop.ts';

const MAX_COMMITS = 2000;
/** A larger change is seldom pinned down by its tests, and would not fit in a trial. */
const MAX_FILES = 6;
const MAX_LINES = 200;

/** Notes that a commit changes describe its fix, so they are taken back with it. */
const NOTES = /\.(md|mdx|rst|adoc)$|(^|\/)(CHANGE|NEWS|HISTORY|RELEASE)[^/]*(\/|$)/i;

/** Commits that changed both source and tests, newest first, each with its source change undone. */
export const minedCommits: Source = {
  check({ repository }) {
    if (!repository.shallow) return;
    throw new InputError({
      problem: `${repository.root} is a shallow clone, so its history is not here to be mined.`,
      remedy: 'Run `git fetch --unshallow`, or use `calibrate tasks mutate`, which needs no history.',
    });
  },
  async *screen(workshop) {
    const { project } = workshop;
    const history = await readHistory(project.repository, project.head, MAX_COMMITS);
    const screen = async (commit: Commit) => {
      const candidate = await candidateOf(commit, project);
      return 'dropped' in candidate ? candidate : workshop.screen(candidate);
    };
    const promising = history.filter(({ paths }) => {
      const { tests, sources } = layoutOf(paths, project.repository.directory, project.testPatterns);
      return tests.length > 0 && sources.length > 0;
    });
    yield* lookAhead(promising, screen, () => workshop.stop());
  },
  whenExhausted:
    'No more commits changed both source and tests; `calibrate tasks mutate` makes tasks without history.',
};

async function candidateOf({ id, paths }: Commit, project: Project): Promise<Candidate | Dropped> {
  const { repository, testPatterns } = project;
  const { directory } = repository;
  const changed = layoutOf(paths, directory, testPatterns);
  const tooLarge = { dropped: `the source change is over ${MAX_FILES} files or ${MAX_LINES} lines` };
  if (changed.sources.length > MAX_FILES) return tooLarge;
  const parent = (await resolveCommit(repository, `${id}^`)) ?? id;
  const after = await commitTree(repository, id, directory);
  const before = await commitTree(repository, parent, directory);

  const undo = await patchBetween(after, before, changed.sources);
  if ((undo.match(/^[-+](?![-+]{2} )/gm)?.length ?? 0) > MAX_LINES) return tooLarge;
  const notes = paths.filter(
    (path) => NOTES.test(path) && !belongsToTests(path) && !changed.sources.includes(path),
  );
  const layout = layoutOf(regularFiles(after), directory, testPatterns);
  const tests = changed.tests.filter((path) => layout.tests.includes(path));
  if (tests.length === 0) return { dropped: 'the commit only deletes tests' };
  return {
    name: `commit-${id.slice(0, 10)}`,
    origin: 'Made by `calibrate tasks mine`: the commit below, with its source change undone.',
    commit: id,
    tests,
    editable: layout.editable,
    breaks: { patch: undo + (await patchBetween(after, before, notes)) },
  };
}

/** With LF endings, as it will be read back on any machine. */
async function patchBetween(from: Tree, to: Tree, paths: string[]): Promise<string> {
  const [old, fresh] = [await readTexts(from, paths), await readTexts(to, paths)];
  const lf = (text: string | null | undefined) => text?.replaceAll('\r\n', '\n') ?? null;
  return paths
    .filter((path) => (lf(old.get(path)) ?? '') !== (lf(fresh.get(path)) ?? ''))
    .map((path) => unifiedDiff(path, lf(old.get(path)), lf(fresh.get(path))))
    .join('');
}
