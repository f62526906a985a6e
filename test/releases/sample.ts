// What a release left on a user's disk and what its commands answered, in one file that any machine can unpack.
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { brotliCompressSync, brotliDecompressSync } from 'node:zlib';
import { DATA_FOLDER } from '../support/user.ts';

export const SAMPLES = join(import.meta.dirname, 'samples');

/** Each is an experiment of that name in the sample's project, but for `canary`, which checks `study`. */
type RunName = 'quick' | 'study' | 'canary' | 'mined' | 'paused' | 'handed' | 'cancelled' | 'parked';

export interface Sample {
  clientVersion: string;
  runs: Record<RunName, string> & Partial<Record<'own' | 'words' | 'ladder' | 'two', string>>;
  /** The mined task, and its hash in a plan. */
  task: { name: string; hash: string };
  /** The project's files as they were before `apply`. */
  beforeApply: Record<string, string>;
  /** How many trials of the paused study were on disk, and how many it has at its verdict. Workspaces are not kept. */
  pausedStudy: { ended: number; total: number };
  /** By command: its flags. */
  flags: Record<string, string[]>;
  /** By command line, less its `--json`. */
  answers: Record<string, { exitCode: number | undefined; keys: string[] }>;
  /** Bytes are kept as Latin-1. A folder has no content. */
  files: { path: string; mode: number; content?: string; hashed?: boolean }[];
}

interface Folders {
  root: string;
  home: string;
  projectDir: string;
}

const sha256 = (bytes: string) => createHash('sha256').update(bytes, 'latin1').digest('hex');

const dataFolder = (home: string) => join(home, DATA_FOLDER);

/** What differs between users, the more specific first. */
const placesOf = ({ root, home, projectDir }: Folders): [mark: string, text: string][] => [
  ['{{data}}', dataFolder(home)],
  ['{{root}}', root],
  ['{{project-key}}', sha256(projectDir).slice(0, 16)],
];

/** The project and the user's data. A file whose hash another file holds gets no marks, nor does one that repeats it. */
export function packFiles(user: Folders): Sample['files'] {
  const mark = (text: string) => placesOf(user).reduce((all, [to, from]) => all.replaceAll(from, to), text);
  const found = [user.projectDir, dataFolder(user.home)].flatMap((dir) =>
    readdirSync(dir, { recursive: true, encoding: 'utf8' })
      .sort()
      .map((name) => join(dir, name))
      .filter((path) => !relative(dir, path).startsWith('.git/hooks'))
      .map((path) => ({ path, stats: statSync(path) }))
      .map(({ path, stats }) => ({
        path: mark(path),
        mode: stats.mode & 0o777,
        content: stats.isFile() ? readFileSync(path, 'latin1') : undefined,
      })),
  );
  const hashes = new Set(found.flatMap(({ content }) => content?.match(/[\da-f]{64}/g) ?? []));
  return found.map(({ content, ...file }) => {
    if (content === undefined) return file;
    return hashes.has(sha256(content)) || file.path.endsWith('/results.json')
      ? { ...file, content, hashed: true }
      : { ...file, content: mark(content) };
  });
}

/** Raw streams name the recording machine's folders. This rewrites them, and each hash that depends on them. */
export function rewriteFiles(files: Sample['files'], changes: [from: string, to: string][]): Sample['files'] {
  if (changes.length === 0) return files;
  const hashes: typeof changes = [];
  const rewritten = files.map((file) => {
    if (file.content === undefined) return file;
    const content = changes.reduce((all, [from, to]) => all.replaceAll(from, to), file.content);
    if (file.hashed && content !== file.content) hashes.push([sha256(file.content), sha256(content)]);
    return { ...file, content };
  });
  return rewriteFiles(rewritten, hashes);
}

export function unpackFiles(files: Sample['files'], user: Folders): void {
  const places = placesOf(user);
  const fill = (text: string) => places.reduce((all, [from, to]) => all.replaceAll(from, to), text);
  for (const { path, mode, content, hashed } of files) {
    mkdirSync(content === undefined ? fill(path) : dirname(fill(path)), { recursive: true });
    if (content !== undefined)
      writeFileSync(fill(path), hashed ? content : fill(content), { mode, encoding: 'latin1' });
  }
}

export const writeSample = (name: string, sample: Sample) =>
  writeFileSync(join(SAMPLES, name), brotliCompressSync(JSON.stringify(sample)));

export const readSample = (name: string): Sample =>
  JSON.parse(brotliDecompressSync(readFileSync(join(SAMPLES, name))).toString());

export const SETTINGS = 'machine: sample\n';

/** For the home folder, just before `apply`: the client's first start moves an older model on. */
export const EVERYDAY_MODEL = { '.claude/settings.json': '{ "model": "claude-fable-5-1" }' };

export const HABITS = {
  high: { cost: 0.01, repairs: true },
  medium: { cost: 0.007, repairs: true },
  low: { cost: 0.007, repairs: true },
  xhigh: { cost: 0.01, repairs: true },
  max: { cost: 0.02, repairs: true },
};

/** Every key in a JSON value, as a path such as `.runs[].state`. */
export function keysOf(value: unknown, path = ''): string[] {
  if (typeof value !== 'object' || value === null) return [];
  if (Array.isArray(value)) return [...new Set(value.flatMap((item) => keysOf(item, `${path}[]`)))];
  return Object.entries(value).flatMap(([key, item]) => [
    `${path}.${key}`,
    ...keysOf(item, `${path}.${key}`),
  ]);
}

/** The flags and the subcommands that a help text lists. */
export function readHelp(help: string): { flags: string[]; commands: string[] } {
  const terms = (sections: string[]) =>
    sections.flatMap((section) => section.match(/^ {2}\S+( \S+)*/gm) ?? []).map((term) => term.trim());
  const sections = help.split('\n\n').filter((section) => !section.startsWith('Arguments:'));
  const [flags, commands] = [/^-/, /^(?!help\b)\w/].map((kind) =>
    terms(sections).filter((term) => kind.test(term)),
  );
  return {
    flags: flags!.flatMap((term) => term.match(/(?<=^| )--?[\w-]+/g) ?? []),
    commands: commands!.map((term) => term.split(' ')[0]!),
  };
}
