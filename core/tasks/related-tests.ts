import { posix } from 'node:path';

/** More files than this would take nearly as long as the suite that was too slow to run. */
const MAX_FILES = 40;

const IMPORT =
  /^\s*(import|from|export .*from|\} from|(pub )?(use|mod))\b.*|\brequire\(.*|^\s*(\w+ )?"[\w./-]+"$/gm;

/** The word by which other files import this one. */
function moduleName(path: string): string {
  const { name, dir, ext } = posix.parse(path);
  return ext === '.go' || /^(index|__init__|mod)$/.test(name) ? posix.basename(dir) : name;
}

const namesOf = (path: string) => posix.parse(path).name.split(/^test_|[._-](?:test|spec)$/);

/** Those of `sources` that one of these tests is named after, imports, or names as a mock does: "shop.prices.rate". */
export function sourcesNamedBy(tests: Map<string, string>, sources: string[]): string[] {
  const importedBy = (line: string) =>
    line.match(/['"]/.test(line) ? /[\w-]+(?=(\.\w+)?['"])/g : /\w+/g) ?? [];
  const names = new Set(
    [...tests].flatMap(([path, text]) => [
      ...namesOf(path),
      ...(text.match(IMPORT) ?? []).flatMap(importedBy),
      ...(text.match(/(?<=['"])\w+(\.\w+)+(?=['"])/g) ?? []).flatMap((dotted) => dotted.split('.')),
    ]),
  );
  return sources.filter((source) => names.has(moduleName(source)));
}

/** The test files that import a changed file, at any remove, or are named after one. The nearest are kept. */
export function reachingTests(changed: string[], tests: string[], code: Map<string, string>): string[] {
  const imported = new Map(
    [...code].map(([path, text]) => [
      path,
      new Set(
        text
          .match(IMPORT)
          ?.join(' ')
          .match(/[\w-]+/g),
      ),
    ]),
  );
  const reached = new Set(changed);
  for (let last = changed; last.length > 0;) {
    const names = last.map(moduleName).filter(Boolean);
    const packages = last.filter((path) => path.endsWith('.go')).map((path) => posix.dirname(path));
    const isNamesake = (path: string) => namesOf(path).some((name) => names.includes(name));
    const reaches = (path: string) =>
      packages.includes(posix.dirname(path)) || names.some((name) => imported.get(path)?.has(name));
    last = [...new Set([...tests.filter(isNamesake), ...[...code.keys()].filter(reaches)])].filter(
      (path) => !reached.has(path),
    );
    for (const path of last) reached.add(path);
  }
  const isTest = new Set(tests);
  const foldersOf = (path: string) => posix.dirname(path).split('/');
  const sharedFolders = (test: string) =>
    Math.max(
      ...changed.map((path) => foldersOf(path).filter((name) => foldersOf(test).includes(name)).length),
    );
  // Nearly all of a large package imports its top, so the folder says more. Among equals, the first reached stay first.
  return [...reached]
    .filter((path) => isTest.has(path))
    .sort((a, b) => sharedFolders(b) - sharedFolders(a))
    .slice(0, MAX_FILES)
    .sort();
}

/** Running more files than this for every mutant would make a large suite too slow to use. */
const MAX_FILES_FOR_FAULT = 4;

/** The test files likeliest to notice a fault in `source`, inside the functions and classes of these `names`. */
export function testsLikelyToNotice(tests: Map<string, string>, source: string, names: string[]): string[] {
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
  const best = Math.max(...scores.values());
  return [...scores]
    .filter(([, score]) => score >= best / 4)
    .sort(([, a], [, b]) => b - a)
    .slice(0, MAX_FILES_FOR_FAULT)
    .map(([path]) => path)
    .sort();
}
