import { InputError } from '../../../core/errors.ts';
import { oneLine } from '../../../core/printable.ts';
import {
  faultOfSubject,
  MAX_FILES,
  MAX_LINES,
  spreadOut,
  TOO_LARGE,
  type Traits,
} from '../../../core/tasks/making/choice.ts';
import { isOfSurroundings, type Dropped, type Reason } from '../../../core/tasks/making/drops.ts';
import { describesChange, type SoughtCommit } from '../../../core/tasks/making/request.ts';
import { layoutOf, suiteMatcher, testSupportMatcher } from '../../../core/tasks/paths.ts';
import type { Candidate } from './candidate.ts';
import { candidateOfCommit, isChangelog, taskNameOf, TREES } from './commit-candidate.ts';
import { countLines, readAddedLines, readHistory, type Commit } from './history.ts';
import type { Source } from './make.ts';
import type { Project } from './project.ts';
import type { Outcome } from './prover.ts';

const MAX_COMMITS = 2000;
/** Git prints the changes of so many commits at a time, which bounds the memory and the length of its command. */
const BATCH = 100;

type TreeName = (typeof TREES)[number];

const BUILD_FAILS: Reason = 'the build fails without the break';
/** There was no such tree to try. */
const UNTRIED: Reason[] = ['its configuration is the same', 'later commits rewrote what it changed'];

export interface MiningOptions {
  /** Whether every prompt is to be a list of failing tests. */
  onlyFailingTests: boolean;
  /** Gives what the user typed for each commit that a session made. Without it no transcript is read. */
  findRequests?: (
    commits: SoughtCommit[],
    root: string,
    signal: AbortSignal,
  ) => Promise<Map<string, string[]>>;
  /** Has a model write a request, which is paid for. Undefined once it may write no more. */
  writeRequest?: (commit: Commit, candidate: Candidate, signal: AbortSignal) => Promise<string | undefined>;
}

/** Commits that changed both source and tests, each with its change undone. */
export function minedCommits({ onlyFailingTests, findRequests, writeRequest }: MiningOptions): Source {
  return {
    name: 'mine',
    check({ repository }) {
      if (!repository.shallow) return;
      throw new InputError({
        problem: `${repository.root} is a shallow clone, so its history is not here to be mined.`,
        remedy: 'Run `git fetch --unshallow`, or use `calibrate tasks mutate`, which needs no history.',
      });
    },
    async *attempts(prover) {
      const { project, signal } = prover;
      const history = await readHistory(project.repository, project.head, MAX_COMMITS);
      // A task of an earlier release counts, whatever would be made of its commit today.
      const isMade = (commit: Commit) => prover.hasTask(taskNameOf(commit));
      const { promising, passedOver } = await sortOut(history, project, isMade);
      const typed =
        findRequests && !onlyFailingTests
          ? await findRequests(
              await soughtCommits(promising, history, project),
              project.repository.root,
              signal,
            )
          : new Map<string, string[]>();

      const choices = promising.map(({ commit, sources, tests, lines }): Traits & { commit: Commit } => {
        const hasMessage =
          onlyFailingTests || describesChange(commit.message) || commit.paths.some(isChangelog);
        const prompt = typed.has(commit.id) ? 'session' : hasMessage ? 'message' : 'tests';
        return {
          commit,
          paths: [...sources, ...tests],
          author: commit.author,
          lines,
          prompt,
          isMade: isMade(commit),
        };
      });
      const read = (commit: Commit, on: TreeName, build?: string) =>
        candidateOfCommit(commit, project, { onlyFailingTests, typed: typed.get(commit.id), on, build });
      const prove = async (commit: Commit, candidate: Candidate | Dropped): Promise<Outcome> => {
        if ('dropped' in candidate) return candidate;
        if (!writeRequest || !(candidate.unasked ?? candidate).withRequest) return prover.prove(candidate);
        return prover.prove(candidate, async (caught) => {
          const text = caught.withRequest && (await writeRequest(commit, caught, signal));
          const whyNotAsked = `What the model wrote for ${caught.name} quotes the fix or says too little`;
          return text === undefined ? caught : (caught.withRequest?.(text) ?? { ...caught, whyNotAsked });
        });
      };
      const builds: { on: TreeName; time: number; isBuilt: boolean }[] = [];
      // Today's type checker or linter often objects to an old tree that it builds all the same.
      const despiteBuild = async (commit: Commit): Promise<Outcome> => {
        const build = `${project.setup.build} || true`;
        const configured = await read(commit, TREES[1], build);
        return prove(commit, 'dropped' in configured ? await read(commit, TREES[0], build) : configured);
      };
      const attempt = async (commit: Commit, trees: readonly TreeName[]): Promise<Outcome> => {
        if (isMade(commit)) return { existing: taskNameOf(commit) };
        if (commit.id === project.head) return prove(commit, await read(commit, TREES[0]));
        let first: Dropped | undefined;
        let isUnbuilt = true;
        for (const on of trees) {
          const outcome = await prove(commit, await read(commit, on));
          const isKept = !('dropped' in outcome);
          if (isKept || outcome.dropped === BUILD_FAILS)
            builds.push({ on, time: commit.committedAt, isBuilt: isKept });
          if (isKept) return outcome;
          first = withRetry(first, on, outcome);
          if (UNTRIED.includes(outcome.dropped)) continue;
          if (!isOfSurroundings(outcome.dropped)) return first;
          if (on !== "today's tree") isUnbuilt = outcome.dropped === BUILD_FAILS;
        }
        if (first && !isUnbuilt) return first;
        const outcome = await despiteBuild(commit);
        return 'dropped' in outcome ? withRetry(first, 'what its build made', outcome) : outcome;
      };
      // A build that fails takes long to do so, and then usually fails for all that is older.
      const mayBuild = ({ committedAt }: Commit, tree: TreeName) => {
        const known = builds.filter(({ on }) => on === tree && on !== "today's tree");
        const oldest = Math.min(...known.filter(({ isBuilt }) => isBuilt).map(({ time }) => time));
        return known.filter(({ time }) => time >= committedAt && time < oldest).length < 2;
      };
      const titleOf = ({ id, subject }: Commit) => `${id.slice(0, 10)} ${oneLine(subject)}`;
      const last: Commit[] = [];
      for (const { commit } of spreadOut(choices)) {
        const trees: TreeName[] = TREES.filter((on) => isMade(commit) || mayBuild(commit, on));
        while (trees[0] && trees[0] !== TREES[0] && 'dropped' in (await read(commit, trees[0])))
          trees.shift();
        if (trees.length === 0) last.push(commit);
        else yield { title: titleOf(commit), outcome: attempt(commit, trees) };
      }
      for (const commit of last.sort((a, b) => b.committedAt - a.committedAt))
        yield { title: titleOf(commit), outcome: attempt(commit, []) };
      // Only a user who wanted more than there was needs to know why the rest would not do.
      for (const [commit, dropped] of passedOver) yield { title: titleOf(commit), outcome: { dropped } };
    },
    whenExhausted:
      'The history has no more usable commits. A usable one changes source together with a test that needs the change. ' +
      '`calibrate tasks mutate` makes tasks without history, in Python, JavaScript and TypeScript.',
  };
}

/** The first reason stands, and its log tells of each later try. */
function withRetry(first: Dropped | undefined, on: string, later: Dropped): Dropped {
  if (!first) return later;
  const again = `It was tried again on ${on}, where ${later.dropped}.`;
  return {
    ...first,
    output: [first.output, again, later.output].join('\n'),
    isRemembered: first.isRemembered && (later.isRemembered || UNTRIED.includes(later.dropped)),
  };
}

interface Promising {
  commit: Commit;
  sources: string[];
  tests: string[];
  lines: number;
}

/** By what is known without reading a file. */
async function sortOut(history: Commit[], project: Project, isMade: (commit: Commit) => boolean) {
  const passedOver = new Map<Commit, Reason>();
  const keep = (commit: Commit, fault: Reason | undefined) => {
    if (!fault || isMade(commit)) return true;
    passedOver.set(commit, fault);
    return false;
  };
  const isRust = (path: string) => path.endsWith('.rs');
  const { directory } = project.repository;
  const supportsTests = testSupportMatcher(
    [...project.tree.files.keys()],
    suiteMatcher(project.testPatterns, directory),
  );
  const likely = history
    .map((commit) => ({
      commit,
      ...layoutOf(commit.paths, directory, project.testPatterns, supportsTests),
    }))
    .filter(({ commit, sources, tests }) => {
      if (sources.length === 0) return keep(commit, 'the commit changes no source');
      // Rust's tests are mostly in its source files.
      if (tests.length === 0 && !sources.some(isRust)) return keep(commit, 'the commit changes no test');
      return keep(commit, sources.length > MAX_FILES ? TOO_LARGE : faultOfSubject(commit.subject));
    });
  const counts = await countLines(
    project.repository,
    likely.map(({ commit }) => commit),
  );
  const promising: Promising[] = likely
    .map((each) => ({
      ...each,
      lines: each.sources.reduce((sum, path) => sum + (counts.get(each.commit.id)?.get(path) ?? 0), 0),
    }))
    .filter(({ commit, sources, lines }) =>
      keep(commit, lines > MAX_LINES * (sources.some(isRust) ? 3 : 1) ? TOO_LARGE : undefined),
    );
  return { promising, passedOver };
}

async function soughtCommits(
  promising: Promising[],
  history: Commit[],
  { repository }: Project,
): Promise<SoughtCommit[]> {
  const authoredAt = new Map(history.map((commit) => [commit.id, commit.authoredAt]));
  const sought: SoughtCommit[] = [];
  for (let start = 0; start < promising.length; start += BATCH) {
    const batch = promising.slice(start, start + BATCH);
    const paths = [...new Set(batch.flatMap(({ sources }) => sources))];
    const added = await readAddedLines(
      repository,
      batch.map(({ commit }) => commit),
      paths,
    );
    for (const { commit, sources } of batch)
      sought.push({
        ...commit,
        parentAuthoredAt: authoredAt.get(commit.parent) ?? 0,
        added: new Map(sources.map((path) => [path, added.get(commit.id)?.get(path) ?? []])),
      });
  }
  return sought;
}
