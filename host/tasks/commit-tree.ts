import { InputError } from '../../core/errors.ts';
import { ownFiles, ownFileTest } from '../../core/tasks/own-files.ts';
import { git, readBlobs, readObjects, resolveCommit, type Repository } from '../system/git.ts';
import { EMPTY_TREE, overlay, readTexts, withContents, type FileKind, type Tree } from './tree.ts';

const KINDS: Record<string, FileKind> = { '100755': 'program', '120000': 'link' };

/** The project's own files in a commit. */
export async function projectTree(repository: Repository, commit: string): Promise<Tree> {
  const tree = await commitTree(repository, commit);
  return overlay(tree, EMPTY_TREE, await ownFilesIn(tree));
}

/** What this product keeps in a tree: tasks, experiments and results. */
export async function ownFilesIn(tree: Tree): Promise<string[]> {
  const paths = [...tree.files.keys()];
  const texts = await readTexts(tree, paths.filter(ownFileTest));
  const recognised = [...texts.keys()].filter((path) => ownFileTest(path)?.(texts.get(path) ?? ''));
  return ownFiles(paths, recognised);
}

/** The files of a commit, less submodules. */
export async function commitTree(repository: Repository, commit: string): Promise<Tree> {
  const listing = await git(repository.root, ['ls-tree', '-r', '-z', '--full-tree', commit]).catch(
    async (error: unknown) => {
      throw (await resolveCommit(repository, commit)) ? error : missingCommit(repository, commit);
    },
  );
  const blobs = new Map<string, { kind: FileKind; id: string }>();
  for (const line of listing.split('\0')) {
    const [, mode = '', id = '', path] = /^(\d+) blob (\w+)\t(.+)$/s.exec(line) ?? [];
    if (path && !/(^|\/)(\.\.|\.git)(\/|$)/i.test(path)) blobs.set(path, { kind: KINDS[mode] ?? 'file', id });
  }
  return {
    files: new Map([...blobs].map(([path, { kind }]) => [path, kind])),
    async *read(paths) {
      const ids = paths.map((path) => blobs.get(path)?.id ?? '');
      let index = 0;
      for await (const content of readBlobs(repository, ids)) yield [paths[index++] ?? '', content];
    },
  };
}

/** The same few files of each of these commits, which is much quicker than listing them all. */
export async function partsOfCommits(
  repository: Repository,
  commits: string[],
  paths: string[],
): Promise<Tree[]> {
  const names = commits.flatMap((commit) => [commit, ...paths.map((path) => `${commit}:${path}`)]);
  const objects = await readObjects(repository, names);
  return commits.map((commit) => {
    if (!objects.has(commit)) throw missingCommit(repository, commit);
    return withContents(
      EMPTY_TREE,
      new Map(paths.map((path) => [path, objects.get(`${commit}:${path}`) ?? null])),
    );
  });
}

function missingCommit({ root, shallow }: Repository, commit: string): InputError {
  return new InputError({
    problem: `The commit ${commit} is not in this machine's clone, ${root}.`,
    remedy: `Push it from the machine that made the task, then run \`git fetch${shallow ? ' --unshallow' : ''}\` here.`,
  });
}
