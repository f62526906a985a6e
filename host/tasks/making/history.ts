import { git, type Repository } from '../../system/git.ts';

/** Times are in milliseconds. */
export interface Commit {
  id: string;
  parent: string;
  author: string;
  authoredAt: number;
  committedAt: number;
  subject: string;
  message: string;
  /** The paths that it added, changed or deleted. */
  paths: string[];
}

const FIELDS = ['%H', '%P', '%ae', '%at', '%ct', '%s', '%B'];

/** The newest commits up to `head` that touch the project folder and have exactly one parent. */
export async function readHistory(repository: Repository, head: string, limit: number): Promise<Commit[]> {
  const { root, directory } = repository;
  const format = `--format=${FIELDS.map((field) => `%x00${field}`).join('')}%x00`;
  const options = ['--min-parents=1', '--max-parents=1', `--max-count=${limit}`, '--encoding=UTF-8', format];
  const fields = (await git(root, ['rev-list', ...options, head, '--', directory])).split('\0');
  const commits: Commit[] = [];
  for (let at = 1; at < fields.length; at += FIELDS.length + 1) {
    const [id = '', parent = '', author = '', authored, committed, subject = '', message = ''] = fields.slice(
      at,
      at + FIELDS.length,
    );
    const times = { authoredAt: Number(authored) * 1000, committedAt: Number(committed) * 1000 };
    commits.push({ id, parent, author, ...times, subject, message, paths: [] });
  }
  const byId = new Map(commits.map((commit) => [commit.id, commit]));
  const changes = (await diffs(repository, commits, ['-z', '--raw'])).split('\0');
  for (let at = 0, commit; at < changes.length - 1; at++) {
    const field = changes[at] ?? '';
    if (field.startsWith(':')) commit?.paths.push(changes[++at] ?? '');
    else commit = byId.get(field);
  }
  return commits;
}

/** How many lines each commit adds and removes in each file, by its id and the file's path. */
export async function countLines(
  repository: Repository,
  commits: Commit[],
): Promise<Map<string, Map<string, number>>> {
  const counts = new Map<string, Map<string, number>>();
  let files = new Map<string, number>();
  for (const field of (await diffs(repository, commits, ['-z', '--numstat'])).split('\0')) {
    const [, added, removed, path] = /^(\d+|-)\t(\d+|-)\t(.+)$/s.exec(field) ?? [];
    if (path) files.set(path, Number(added) + Number(removed) || 0);
    else counts.set(field, (files = new Map()));
  }
  return counts;
}

/** The lines that each commit adds to the files among `paths`, by its id and the file's path. */
export async function readAddedLines(
  repository: Repository,
  commits: Commit[],
  paths: string[],
): Promise<Map<string, Map<string, string[]>>> {
  const added = new Map<string, Map<string, string[]>>();
  let [files, lines] = [new Map<string, string[]>(), [] as string[]];
  let isHeader = false;
  const patch = await diffs(repository, commits, ['-p', '-U0', '--', ...paths]);
  for (const line of patch.split('\n')) {
    if (/^[\da-f]{40,}$/.test(line)) added.set(line, (files = new Map()));
    else if (/^(diff|@@) /.test(line)) isHeader = line.startsWith('diff');
    else if (isHeader && line.startsWith('+++ ')) files.set(pathOf(line.slice(4)), (lines = []));
    else if (line.startsWith('+')) lines.push(line.slice(1));
  }
  return added;
}

/** Git quotes a path that is not plain ASCII, with each odd byte in octal. */
function pathOf(header: string): string {
  const bytes = header
    .replace(/^"?b\/|["\t]+$/g, '')
    .replace(/\\(\d{3}|.)/g, (_, code: string) =>
      code.length > 1 ? String.fromCharCode(parseInt(code, 8)) : code,
    );
  return header.startsWith('"') ? Buffer.from(bytes, 'latin1').toString() : bytes;
}

function diffs({ root }: Repository, commits: Commit[], options: string[]): Promise<string> {
  const ids = commits.map(({ id }) => `${id}\n`).join('');
  return git(root, ['diff-tree', '--stdin', '-r', '--no-renames', ...options], ids);
}
