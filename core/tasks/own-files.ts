// A project may have a tasks/, an experiments/ or a results/ of its own, so our files are known by what they hold.
import { posix } from 'node:path';
import { RUNNER_NAMES } from './runner-names.ts';

/** A pattern, not a parser, so that a file of ours with a mistake in it is reported and not passed over. */
const hasKey = (text: string, key: string, value = '') =>
  new RegExp(`(^|[{,]\\s*)\\uFEFF?["']?(${key})["']?\\s*:\\s*["']?${value}`, 'im').test(text);

const RUNNER = `(${RUNNER_NAMES.join('|').replace('-', '.')})\\b`;

/** Tekton and many benchmarks also have a task.yaml. */
export function isTaskFile(text: string): boolean {
  return (
    [
      hasKey(text, 'format', '\\d'),
      hasKey(text, 'runner', RUNNER),
      hasKey(text, 'breaks|fails|revert|editable|graded'),
    ].filter(Boolean).length >= 2
  );
}

/** Ansible also has a tasks/setup.yaml. */
export function isSetupFile(text: string): boolean {
  return wasWrittenByInit(text) || hasKey(text, 'runner', RUNNER);
}

export function isExperimentFile(text: string): boolean {
  return hasKey(text, 'baseline') && hasKey(text, 'candidates') && hasKey(text, 'rule|tasks');
}

/** The opening comments of the three files, which every release has written alike. */
const INIT_COMMENTS = [
  '# How `calibrate tasks mine` and `calibrate tasks mutate` run',
  '` says what finding out is likely to cost; `calibrate run ',
  '# How do the cheaper settings compare? Each gets up to max_pairs',
];

export function wasWrittenByInit(text: string): boolean {
  return INIT_COMMENTS.some((comment) => text.includes(comment));
}

const KINDS: [RegExp, (text: string) => boolean][] = [
  [/(^|\/)task\.yaml$/, isTaskFile],
  [/(^|\/)tasks\/(setup|calibrate)\.yaml$/, isSetupFile],
  [/(^|\/)experiments\/[^/]+\.ya?ml$/i, isExperimentFile],
];

/** The test of a file's text that says whether it is ours. Undefined if its path already says that it is not. */
export function ownFileTest(path: string): ((text: string) => boolean) | undefined {
  return KINDS.find(([name]) => name.test(path))?.[1];
}

const RUN_FILE = /^((?:.*\/)?results\/[^/]+)\/(control\.jsonl$|pre-artifacts\/)/;
const BESIDE_RUNS = ['report.md', 'results.json', 'PARKED.md', '.mirrored'];

/**
 * All that this product keeps in a repository, of a commit's `paths`. No trial may see it, since it holds the answers
 * and names the arms. `recognised` are the files that passed their `ownFileTest`.
 */
export function ownFiles(paths: string[], recognised: string[]): string[] {
  const runs = new Set(paths.flatMap((path) => RUN_FILE.exec(path)?.[1] ?? []));
  const places = [
    ...recognised.map((path) => (posix.basename(path) === 'task.yaml' ? posix.dirname(path) : path)),
    ...[...runs].flatMap((run) => [run, ...BESIDE_RUNS.map((name) => posix.join(run, '..', name))]),
  ];
  const isInside = insideAny(places);
  return paths.filter(
    (path) => isInside(path) || /(^|\/)(\.calibrate\/|access-attestation\.json$)/.test(path),
  );
}

/** Tells whether a path is one of these places, or lies in one. */
export function insideAny(places: string[]): (path: string) => boolean {
  const known = new Set(places);
  const isInside = (path: string): boolean =>
    path !== '.' && (known.has(path) || isInside(posix.dirname(path)));
  return isInside;
}
