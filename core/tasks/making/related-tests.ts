import { posix } from 'node:path';

/** Running more files than this for every mutant would make a large suite too slow to use. */
const MAX_FILES = 10;

/** The test files likeliest to notice a fault in `source`, inside the functions and classes of these `names`. */
export function relatedTests(tests: Map<string, string>, source: string, names: string[]): string[] {
  const { name: stem, dir } = posix.parse(source);
  const subject = /^(index|__init__|main)$/.test(stem) ? posix.basename(dir) : stem;
  const scores = new Map([...tests.keys()].map((path) => [path, 0]));
  for (const word of new Set([subject, ...names].filter(Boolean))) {
    const mentioning = [...tests].filter(([, text]) => text.includes(word)).map(([path]) => path);
    const named = [...tests.keys()].filter((path) =>
      posix.basename(path).toLowerCase().includes(word.toLowerCase()),
    );
    // A word that few files share says more about each of them.
    for (const group of [mentioning, named])
      for (const path of group) scores.set(path, (scores.get(path) ?? 0) + 1 / group.length);
  }
  return [...scores]
    .sort(([, a], [, b]) => b - a)
    .slice(0, MAX_FILES)
    .map(([path]) => path)
    .sort();
}
