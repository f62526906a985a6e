import { existsSync, mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import * as z from 'zod';
import { ancestry } from '../../../core/tasks/paths.ts';
import { listFolder, readCached } from '../../system/files.ts';
import { isWithin } from '../../system/paths.ts';
import { linkUnlessPresent } from '../tree.ts';
import { holdsSecrets, installation, placeInTree, type Dependency, type Search } from './dependency.ts';

/** Tools keep compiled copies of the project's own source here. */
const CACHES = ['.cache', '.vite', '.vite-temp', '.vitest', '.tmp', '.experimental-vitest-cache'];

const Versioned = z.object({ version: z.string() });

export function nodeDependencies(search: Search): Dependency[] {
  // The Node.js that runs us is the one that the user's version manager chose, and is no shim.
  const bin = dirname(process.execPath);
  const interpreter: Dependency = {
    readable: installation(process.execPath, [dirname(bin)], [], search.sandbox),
    probe: 'node --version',
    version: () => process.version,
    attach: () => ({ path: [bin] }),
  };
  const { checkout, setup, paths } = search;
  if (checkout === null) return [interpreter];
  const manifests = paths.filter((path) => basename(path) === 'package.json');
  const folders = new Set([...ancestry(setup.directory), ...manifests.map((path) => dirname(path))]);
  const installed = [...folders].filter((folder) => existsSync(join(checkout, folder, 'node_modules')));
  return [...installed.map((folder) => sharedModules(checkout, folder, search)), interpreter];
}

/**
 * The tree gets a node_modules of its own that holds only links. So tools can write their caches there,
 * and a monorepo's own packages can lead into the tree instead of the user's checkout.
 */
function sharedModules(checkout: string, folder: string, search: Search): Dependency {
  const { setup, sandbox } = search;
  const modules = realpathSync(join(checkout, folder, 'node_modules'));
  const links = listPackages(modules).map(({ name, target }) => {
    const place = isWithin(modules, target) ? undefined : placeInTree(target, search);
    return { name, target, ownPackage: place?.split(sep).includes('node_modules') ? undefined : place };
  });
  const linkedElsewhere = links
    .filter(({ ownPackage }) => !ownPackage)
    .map(({ target }) => target)
    .filter((path) => !isWithin(modules, path) && !isWithin(checkout, path) && !holdsSecrets(path, sandbox));
  return {
    readable: [modules, ...linkedElsewhere],
    version: () =>
      links
        .filter(({ name, ownPackage }) => !ownPackage && !name.startsWith('.'))
        .map(({ name, target }) => [
          name,
          readCached(join(target, 'package.json'), Versioned)?.version ?? null,
        ]),
    hidden: CACHES.map((name) => join(modules, name)).filter((path) => existsSync(path)),
    attach(dir) {
      const own = join(dir, folder, 'node_modules');
      for (const scope of new Set(links.map(({ name }) => dirname(name))))
        mkdirSync(join(own, scope), { recursive: true });
      for (const { name, target, ownPackage } of links)
        linkUnlessPresent(ownPackage ? join(dir, ownPackage) : target, join(own, name));
      return { path: ancestry(setup.directory).includes(folder) ? [join(own, '.bin')] : [] };
    },
  };
}

/** Each entry with its real path. Those of a scope are listed one by one. */
function listPackages(modules: string, scope = ''): { name: string; target: string }[] {
  return readdirSync(join(modules, scope), { withFileTypes: true }).flatMap((entry) => {
    const name = join(scope, entry.name);
    const path = join(modules, name);
    if (CACHES.includes(name)) return [];
    if (entry.name.startsWith('@') && listFolder(path).length > 0) return listPackages(modules, name);
    if (!entry.isSymbolicLink()) return [{ name, target: path }];
    return existsSync(path) ? [{ name, target: realpathSync(path) }] : [];
  });
}
