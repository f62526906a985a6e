import { isSource, suiteMatcher, testSupportMatcher } from '../paths.ts';

/** Code that the tests are not about. */
const PERIPHERY =
  /^(docs?|examples?|demos?|bench(marks?)?|scripts|playground|dist|build)\/|(^|\/)(\.|(node_modules|vendor|fixtures)\/|(setup|noxfile)\.py$)/;

/** The files of a project folder by their role. Paths are from the repository's top. */
export interface Layout {
  tests: string[];
  sources: string[];
}

/** If `paths` are only some of a tree's, `supportsTests` must be made from them all. */
export function layoutOf(
  paths: string[],
  directory: string,
  testPatterns: string[],
  supportsTests = testSupportMatcher(paths, suiteMatcher(testPatterns, directory)),
): Layout {
  const isTest = suiteMatcher(testPatterns, '.');
  const prefix = directory === '.' ? '' : `${directory}/`;
  const inner = paths
    .filter((path) => path.startsWith(prefix))
    .map((path) => path.slice(prefix.length))
    .filter((path) => !PERIPHERY.test(path));
  // A Rust source file holds its own tests, and so is both.
  const isOnlyTest = (path: string) => isTest(path) && !/(?<!(^|\/)tests)\.rs$/.test(path);
  const sources = inner.filter(
    (path) => isSource(path) && !isOnlyTest(path) && !supportsTests(prefix + path),
  );
  return {
    tests: inner.filter((path) => isTest(path)).map((path) => prefix + path),
    sources: sources.map((path) => prefix + path),
  };
}
