import { InputError } from '../../core/errors.ts';
import { withoutProjectFiles } from '../../core/tasks/paths.ts';
import { git, readBlobs, resolveCommit, type Repository } from '../system/git.ts';
import type { FileKind, Tree } from './tree.ts';

const KINDS: Record<string, FileKind> = { '100755': 'program', '120000': 'link' };

/** The files of a commit, less submodules and all that this product keeps in the project `directory`. */
export async function commitTree(repository: Repository, commit: string, directory: string): Promise<Tree> {
  if (!(await resolveCommit(repository, commit))) {
    throw new InputError({
      problem: `The commit ${commit} is not in this machine's clone, ${repository.root}.`,
      remedy: `Push it from the machine that made the task, then run \`git fetch${repository.shallow ? ' --unshallow' : ''}\` here.`,
    });
  }
  const listing = await git(repository.root, ['ls-tree', '-r', '-z', '--full-tree', commit]);
  const blobs = new Map<string, { kind: FileKind; id: string }>();
  for (const line of listing.split('\0')) {
    const [, mode = '', id = '', path] = /^(\d+) blob (\w+)\t(.+)$/s.exec(line) ?? [];
    if (path && !/(^|\/)(\.\.|\.git)(\/|$)/i.test(path)) blobs.set(path, { kind: KINDS[mode] ?? 'file', id });
  }
  const kept = withoutProjectFiles([...blobs.keys()], directory);
  return {
    files: new Map(kept.map((path) => [path, blobs.get(path)?.kind ?? 'file'])),
    async *read(paths) {
      const ids = paths.map((path) => blobs.get(path)?.id ?? '');
      let index = 0;
      for await (const content of readBlobs(repository, ids)) yield [paths[index++] ?? '', content];
    },
  };
}
