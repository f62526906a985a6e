import { existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { hashValue } from '../../../core/hash.ts';
import { cachePath } from '../../system/paths.ts';
import { runSandboxed } from '../../system/sandbox/command.ts';
import { withScratch, type Sandbox } from '../../system/sandbox/folders.ts';
import { RUNNERS } from '../runners/index.ts';
import type { Prebuild } from '../runners/runner.ts';
import { hashTree, only, withContents, writeTree, type Tree } from '../tree.ts';
import { BUILD_FOLDER } from './compilers.ts';
import type { Dependency, Setup } from './dependency.ts';
import { attachDependencies, findDependencies, versionsOf } from './index.ts';

const BUILD_SECONDS = 1800;
const building = new Map<string, Promise<void>>();

/** Gives a tree that is on disk in `dir` its dependencies and, for a compiled language, a warm build cache. */
export async function attachWithCache(
  setup: Setup,
  tree: Tree,
  sandbox: Sandbox,
  { dir, home, signal }: { dir: string; home: string; signal?: AbortSignal | undefined },
): Promise<ReturnType<typeof attachDependencies>> {
  const dependencies = await findDependencies(setup, [...tree.files.keys()], sandbox);
  const { prebuild } = RUNNERS[setup.runner];
  if (!prebuild) return attachDependencies(dependencies, sandbox, dir, home);

  const manifests = only(
    tree,
    [...tree.files.keys()].filter((path) => prebuild.manifests.test(path)),
  );
  const inputs = [versionsOf(dependencies), setup.directory, setup.options ?? [], await hashTree(manifests)];
  const cache = cachePath('builds', `${setup.runner}-${hashValue(inputs).slice(0, 16)}`);
  if (!existsSync(cache)) {
    const job = { setup, tree, manifests, prebuild, dependencies, cache };
    const work = building.get(cache) ?? build(job, sandbox, signal).finally(() => building.delete(cache));
    building.set(cache, work);
    await work;
  }
  const own = join(home, BUILD_FOLDER);
  mkdirSync(own, { recursive: true });
  await prebuild.share(realpathSync(cache), own);
  return attachDependencies([...dependencies, { readable: [realpathSync(cache)] }], sandbox, dir, home);
}

interface Build {
  setup: Setup;
  tree: Tree;
  manifests: Tree;
  prebuild: Prebuild;
  dependencies: Dependency[];
  cache: string;
}

/** The compiler sees the manifests and stubs alone, so the cache can hold nothing of a fix. */
function build(job: Build, sandbox: Sandbox, signal: AbortSignal | undefined): Promise<void> {
  const { setup, tree, manifests, prebuild, dependencies, cache } = job;
  return withScratch(sandbox, async (scratch) => {
    const [dir, home] = [join(scratch, 'work'), join(scratch, 'home')];
    const { stubs, command } = await prebuild.plan(tree, setup.directory, setup.options ?? []);
    await writeTree(withContents(manifests, stubs), dir);
    mkdirSync(join(home, BUILD_FOLDER), { recursive: true });
    const { env, ...access } = attachDependencies(dependencies, sandbox, dir, home);
    const { exitCode } = await runSandboxed(command, sandbox, {
      ...access,
      cwd: join(dir, setup.directory),
      env: { ...env, HOME: home, TMPDIR: home },
      writable: [dir, home],
      timeoutMs: BUILD_SECONDS * 1000,
      signal,
    });
    mkdirSync(cachePath('builds'), { recursive: true });
    const draft = mkdtempSync(`${cache}.draft-`);
    try {
      // If the stubs do not build the cache stays empty, and the tests are only slower.
      if (exitCode === 0)
        await cp(join(home, BUILD_FOLDER), draft, { recursive: true, preserveTimestamps: true });
      renameSync(draft, cache);
    } catch (error) {
      // Another command may have made it meanwhile.
      if (!existsSync(cache)) throw error;
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
  });
}
