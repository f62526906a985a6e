// Makes a tree on disk what the user's checkout is when its tests start. Trials and the grader both go through here.
import { lstatSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { sha256 } from '../../core/hash.ts';
import { ancestry } from '../../core/tasks/paths.ts';
import { runSandboxed } from '../system/sandbox/command.ts';
import type { Sandbox } from '../system/sandbox/folders.ts';
import { buildOnce, restoreBuild } from './built-files.ts';
import { attachWithCache } from './dependencies/build-cache.ts';
import type { Setup } from './dependencies/dependency.ts';
import { hashTree, type Tree } from './tree.ts';

const BUILD_SECONDS = 600;
/** Tests that make commits rely on the name that every developer has set. */
const GIT_SETTINGS = '[user]\nname = Developer\nemail = developer@example.invalid\n';
const LOCALE = process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8';

export interface BuiltAs {
  /** Another tree, whose build will do for this one. Never for a proof or a grade. */
  builtAs?: Tree | undefined;
}

/**
 * Gives the tree in `dir` its dependencies and empty folders, and runs its build in the sandbox. After a build,
 * nothing in `dir` or `home` can be trusted. Both lie in one scratch folder.
 */
export async function prepareTree(
  setup: Setup & BuiltAs,
  tree: Tree,
  sandbox: Sandbox,
  { dir, home, signal }: { dir: string; home: string; signal?: AbortSignal | undefined },
) {
  const attached = await attachWithCache(setup, tree, sandbox, { dir, home, signal });
  for (const folder of setup.empty_folders ?? []) makeFolderInside(dir, folder);
  writeFileSync(join(home, '.gitconfig'), GIT_SETTINGS);
  const env = { ...attached.env, ...(await variablesOf(setup)), PATH: attached.env['PATH'] ?? '' };
  const access = { ...attached, env, localPorts: setup.allow_local_ports ?? false };
  const { build, directory } = setup;
  if (!build) return { access, failedBuild: undefined };
  const scratch = dirname(dir);
  const inputs = JSON.stringify([build, directory, setup.empty_folders, access, basename(home)]);
  const keyOf = async (built: Tree) => sha256(inputs.replaceAll(scratch, '') + (await hashTree(built)));
  if (setup.builtAs && restoreBuild(await keyOf(setup.builtAs), scratch))
    return { access, failedBuild: undefined };
  const failedBuild = await buildOnce(await keyOf(tree), scratch, async () => {
    const result = await runSandboxed(build, sandbox, {
      ...access,
      cwd: join(dir, directory),
      env: sandboxEnvironment(access.env, home, mkdtempSync(join(home, '.tmp-'))),
      writable: [dir, home],
      timeoutMs: BUILD_SECONDS * 1000,
      signal,
    });
    return result.exitCode === 0 ? undefined : result;
  });
  return { access, failedBuild };
}

const PORT = /\$\{(TEST_PORT\w*)\}|\$(TEST_PORT\w*)/g;

/** A Mac's sandboxes share the loopback with each other and with the user's own services, so each gets ports of its own. */
async function variablesOf({ env = {}, before_tests }: Setup): Promise<Record<string, string>> {
  const ports: Record<string, string> = {};
  const nameOf = (mention: string) => mention.replace(/\W/g, '');
  for (const mention of [before_tests, ...Object.values(env)].join(' ').match(PORT) ?? [])
    ports[nameOf(mention)] ??= String(await (await import('get-port')).default());
  const withPorts = (value: string) => value.replace(PORT, (mention) => ports[nameOf(mention)] ?? '');
  return {
    ...ports,
    ...Object.fromEntries(Object.entries(env).map(([name, value]) => [name, withPorts(value)])),
  };
}

export function sandboxEnvironment(env: Record<string, string>, home: string, temporary: string) {
  return { ...env, HOME: home, TMPDIR: temporary, LANG: LOCALE };
}

/** A link on the way may lead to the user's own files, so none is followed. */
function makeFolderInside(dir: string, folder: string): void {
  for (const path of ancestry(folder).toReversed()) {
    const stats = lstatSync(join(dir, path), { throwIfNoEntry: false });
    if (!stats) mkdirSync(join(dir, path));
    else if (!stats.isDirectory()) return;
  }
}
