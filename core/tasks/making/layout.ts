import picomatch from 'picomatch';
import { belongsToTests, isCode } from '../paths.ts';

/** Code that the tests are not about. */
const PERIPHERY =
  /^(docs?|examples?|demos?|bench(marks?)?|scripts|playground|dist|build)\/|(^|\/)(\.|(node_modules|vendor|fixtures)\/|(setup|noxfile)\.py$)/;

/** The files of a project folder by their role. Paths are from the repository's top. */
export interface Layout {
  tests: string[];
  sources: string[];
}

export function layoutOf(paths: string[], directory: string, testPatterns: string[]): Layout {
  const isTest = picomatch(
    testPatterns.filter((pattern) => !pattern.startsWith('!')),
    { ignore: testPatterns.filter((pattern) => pattern.startsWith('!')).map((pattern) => pattern.slice(1)) },
  );
  const prefix = directory === '.' ? '' : `${directory}/`;
  const inner = paths
    .filter((path) => path.startsWith(prefix))
    .map((path) => path.slice(prefix.length))
    .filter((path) => !PERIPHERY.test(path));
  // A Rust source file holds its own tests, and so is both.
  const isOnlyTest = (path: string) => isTest(path) && !/(?<!(^|\/)tests)\.rs$/.test(path);
  const sources = inner.filter((path) => isCode(path) && !isOnlyTest(path) && !belongsToTests(prefix + path));
  return {
    tests: inner.filter((path) => isTest(path)).map((path) => prefix + path),
    sources: sources.map((path) => prefix + path),
  };
}
