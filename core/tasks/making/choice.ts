import { posix } from 'node:path';

export const MAX_FILES = 15;
export const MAX_LINES = 600;
export const TOO_LARGE = `the source change is over ${MAX_FILES} files or ${MAX_LINES} lines` as const;
export const DEPENDENCY_BUMP = 'the commit changes dependencies';

const BUMP = /^(\w+\((dev-)?deps[^)]*\)|deps|bump\b|upgrade\b|update (dependenc|deps\b|to \S+@))/i;
const HOUSEKEEPING =
  /^((chore|style|docs?|tests?|ci|build|refactor|cleanup|lint|release)(\([^)]*\))?!?:|(revert|refactor|reformat|clean ?up|release v?\d)\b)|\b(linting|lint (errors|warnings)|typos?|gofu?mpt?|gofmt|rustfmt|clippy|prettier|format(ting)? (the )?code|fix formatting$)/i;

/** Why a commit with this subject is no piece of work to ask for, if it is not. */
export function faultOfSubject(subject: string) {
  if (BUMP.test(subject)) return DEPENDENCY_BUMP;
  return HOUSEKEEPING.test(subject) ? 'the commit is formatting, a revert or other housekeeping' : undefined;
}

export const MANIFEST =
  /(^|\/)(package\.json|go\.mod|Cargo\.toml|pyproject\.toml|setup\.cfg|requirements[^/]*\.txt)$/;
const REQUIREMENT =
  /^\s*("(?!version"|node")[^"]+":\s*"[\^~>=]*\d|(require )?\S+\/\S+ v\d|(?!version|edition|rust-version)[\w-]+ = (\{.*version = )?"[\^~=]?\d|"?[\w.[\]-]+ ?[=~>]= ?\d+\.)/;

/** Whether lines added to a manifest ask for a package, or for another version of one. */
export function asksForPackage(addedLines: string[]): boolean {
  return addedLines.some((line) => REQUIREMENT.test(line));
}

export function isGenerated(path: string, text: string): boolean {
  return (
    /(_pb2(_grpc)?\.py|\.pb\.go|[._]gen(erated)?\.\w+)$|(^|\/)(__)?generated(__)?\//.test(path) ||
    /@generated|do not edit|auto-?generated (by|from|file)/i.test(text.slice(0, 500))
  );
}

/** What is known of a commit before any of its files is read. */
export interface Traits {
  /** Its source and test files. */
  paths: string[];
  author: string;
  lines: number;
  prompt: 'session' | 'message' | 'tests';
  /** Its task was made earlier. */
  isMade: boolean;
}

/** Each is weighed against one earlier choice of the same file. */
const WEIGHTS = { folder: 0.1, author: 0.4, size: 0.3, age: 0.04 };
const PROMPT_COST = { session: 0, message: 4, tests: 8 };

/**
 * Commits, given newest first, in the order to try them. Each next one is the least like those before it. Better
 * prompts come sooner, and so do newer commits, which are likelier to work with today's dependencies.
 */
export function* spreadOut<Commit extends Traits>(commits: Commit[]): Generator<Commit> {
  const chosen = new Map<string, number>();
  const rest = commits.map((commit, age) => {
    const { paths, author, lines, prompt, isMade } = commit;
    const groups: [weight: number, keys: string[]][] = [
      [1, paths.map((path) => `file ${path}`)],
      [WEIGHTS.folder, [...new Set(paths.map((path) => `folder ${posix.dirname(path)}`))]],
      [WEIGHTS.author, [`author ${author}`]],
      [WEIGHTS.size, [`size ${lines <= 15 ? 'small' : lines <= 80 ? 'medium' : 'large'}`]],
    ];
    return { commit, groups, base: isMade ? -Infinity : PROMPT_COST[prompt] + age * WEIGHTS.age };
  });
  const uses = (keys: string[]) => Math.max(0, ...keys.map((key) => chosen.get(key) ?? 0));
  while (rest.length > 0) {
    const costs = rest.map(({ base, groups }) =>
      groups.reduce((sum, [weight, keys]) => sum + weight * uses(keys), base),
    );
    for (const { commit, groups } of rest.splice(costs.indexOf(Math.min(...costs)), 1)) {
      for (const key of groups.flatMap(([, keys]) => keys)) chosen.set(key, uses([key]) + 1);
      yield commit;
    }
  }
}
