import { existsSync, mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import * as z from 'zod';
import { ancestry, belongsToTests } from '../../../core/tasks/paths.ts';
import { listFolder, readCached } from '../../system/files.ts';
import { isWithin } from '../../system/paths.ts';
import { linkUnlessPresent } from '../tree.ts';
import {
  deepStampOf,
  holdsSecrets,
  installation,
  placeInTree,
  type Dependency,
  type Search,
} from './dependency.ts';
import { plugAndPlay } from './yarn-pnp.ts';

/** Tools keep compiled copies of the project's own source here. */
const CACHES = ['.cache', '.vite', '.vite-temp', '.vitest', '.tmp', '.experimental-vitest-cache'];

const Named = z.object({ name: z.string() });
const nameOf = (folder: string) => readCached(join(folder, 'package.json'), Named)?.name;
/** A package in such a folder only borrows its name. */
const SAMPLE = /(^|\/)((__)?fixtures(__)?|examples?|node_modules)\//;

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
  const published = manifests.filter((path) => !belongsToTests(path) && !SAMPLE.test(path));
  const names = new Set(published.flatMap((path) => nameOf(join(checkout, dirname(path))) ?? []));
  return [
    ...installed.map((folder) => sharedModules(checkout, folder, names, search)),
    ...plugAndPlay(checkout, names, search),
    interpreter,
  ];
}

/**
 * The tree gets a node_modules of its own that holds only links. So tools can write their caches there,
 * and a monorepo's own packages can lead into the tree instead of the user's checkout.
 */
function sharedModules(checkout: string, folder: string, names: Set<string>, search: Search): Dependency {
  const { setup, sandbox } = search;
  const modules = realpathSync(join(checkout, folder, 'node_modules'));
  const entries = listPackages(modules).map(({ name, target }) => {
    const place = isWithin(modules, target) ? undefined : placeInTree(target, search);
    return { name, target, ownPackage: place?.split(sep).includes('node_modules') ? undefined : place };
  });
  // A published copy of the project may hold the fix, also when it is installed under another name.
  const copies = entries.filter(
    ({ name, target, ownPackage }) => !ownPackage && names.size > 0 && names.has(nameOf(target) ?? name),
  );
  const links = entries.filter((entry) => !copies.includes(entry));
  const linkedElsewhere = links
    .filter(({ ownPackage }) => !ownPackage)
    .map(({ target }) => target)
    .filter((path) => !isWithin(modules, path) && !isWithin(checkout, path) && !holdsSecrets(path, sandbox));
  return {
    readable: [modules, ...linkedElsewhere],
    version: () => [modules, ...linkedElsewhere].map((path) => deepStampOf(path, sandbox)),
    // Looking for copies reads many folders, which is needless when only the version is asked.
    get hidden() {
      return [
        ...CACHES.map((name) => join(modules, name)).filter((path) => existsSync(path)),
        ...copies.map(({ target }) => target),
        ...(names.size > 0 ? copiesIn(modules, names) : []),
      ];
    },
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

/** The packages of these names at any depth, also in a store such as .pnpm. Links are not followed. */
function copiesIn(modules: string, names: Set<string>, scope = ''): string[] {
  if (!existsSync(modules)) return [];
  return readdirSync(join(modules, scope), { withFileTypes: true }).flatMap((entry) => {
    const name = join(scope, entry.name);
    const path = join(modules, name);
    if (!entry.isDirectory() || CACHES.includes(name)) return [];
    if (names.has(name)) return [path];
    if (!scope && /^[@.]/.test(name)) return copiesIn(modules, names, name);
    return copiesIn(entry.name === 'node_modules' ? path : join(path, 'node_modules'), names);
  });
}

/** Says why, if a run's output shows that it missed one of the `hidden` copies. */
export function missedCopyNote(output: string, hidden: string[]): string {
  const missed = hidden
    .map((path) => ({ path, name: /\/node_modules\/((@[^/]+\/)?[^./][^/]*)$/.exec(path)?.[1] }))
    .find(
      ({ path, name }) =>
        name &&
        [`${path}/`, `module '${name}'`, `module '${name}/`, `package '${name}'`].some((sign) =>
          output.includes(sign),
        ),
    );
  return missed
    ? `\nThe tests need the installed copy of ${missed.name}, which is hidden because it is this project's own package and may hold the fix. Use a runner that does not need it.`
    : '';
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
