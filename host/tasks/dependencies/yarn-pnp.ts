// Yarn's Plug'n'Play has no node_modules. A file maps each package to an archive, by its path from the checkout.
import { existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ancestry } from '../../../core/tasks/paths.ts';
import { shellQuote } from '../../../core/text.ts';
import { listFolder } from '../../system/files.ts';
import { isWithin } from '../../system/paths.ts';
import { holdsSecrets, stampOf, type Dependency, type Search } from './dependency.ts';

const [MAP, LOADER] = ['.pnp.cjs', '.pnp.loader.mjs'];
const LOCATION = /(?<="packageLocation": ")[^"]+/g;
/** A package that is seen with several sets of peers. The number says how far above .yarn its own path starts. */
const VIRTUAL = /^(\.\/\.yarn\/__virtual__\/[^/]+)\/(\d+)\/(.*)$/;

/** Where an installed package really is. Undefined for one of the project's own. */
function placeOf(location: string, root: string): string | undefined {
  const [, virtual, depth, rest = ''] = VIRTUAL.exec(location) ?? [];
  const place = virtual ? resolve(root, '.yarn', '../'.repeat(Number(depth)), rest) : resolve(root, location);
  return isWithin(root, place) && !isWithin(join(root, '.yarn'), place) ? undefined : place;
}

/** The map of a project in `root`, for a copy of it in `dir`. */
export function movedMap(text: string, root: string, dir: string): string {
  return text.replace(LOCATION, (location) => {
    const [place, virtual] = [placeOf(location, root), VIRTUAL.exec(location)?.[1]];
    if (!place) return location;
    if (!virtual) return `${relative(dir, place)}/`;
    const parts = relative(join(dir, '.yarn'), place).split('/');
    const rest = parts.filter((part) => part !== '..');
    return `${virtual}/${parts.length - rest.length}/${rest.join('/')}/`;
  });
}

/** `names` are the project's own packages, whose published copies are hidden. */
export function plugAndPlay(checkout: string, names: Set<string>, { setup, sandbox }: Search): Dependency[] {
  const folder = ancestry(setup.directory).find((each) => existsSync(join(checkout, each, MAP)));
  if (!folder) return [];
  const root = join(checkout, folder);
  const present = [MAP, LOADER, '.pnp.data.json'].filter((name) => existsSync(join(root, name)));
  const texts = present.map((name) => [name, readFileSync(join(root, name), 'utf8')] as const);
  const places = texts
    .flatMap(([, text]) => text.match(LOCATION) ?? [])
    .flatMap((each) => placeOf(each, root) ?? []);
  const stores = [...new Set(places.map((place) => dirname(place.replace(/\/node_modules\/.*/, ''))))].filter(
    (store) => existsSync(store) && !holdsSecrets(store, sandbox),
  );
  const isOwn = (entry: string) =>
    [...names].some((name) => entry.startsWith(`${name.replace('/', '-')}-npm-`));
  return [
    {
      readable: stores,
      hidden: stores.flatMap((store) =>
        listFolder(store)
          .filter(isOwn)
          .map((entry) => join(store, entry)),
      ),
      version: () => stampOf(join(root, MAP), 0),
      attach(dir, home) {
        const top = join(dir, folder);
        // A committed map goes with the committed archives.
        for (const [name, text] of texts)
          if (!lstatSync(join(top, name), { throwIfNoEntry: false }))
            writeFileSync(join(top, name), movedMap(text, root, top));
        const loader = present.includes(LOADER)
          ? ` --experimental-loader ${pathToFileURL(join(top, LOADER)).href}`
          : '';
        const options = shellQuote(`--require ${JSON.stringify(join(top, MAP))}${loader}`);
        const bin = join(home, '.packages');
        mkdirSync(bin, { recursive: true });
        for (const name of ['jest', 'vitest', 'mocha']) {
          const find = `NODE_OPTIONS= yarn bin ${name} </dev/null`;
          const script = `#!/bin/sh\nprogram=$(${find}) || program=$(cd ${shellQuote(top)} && ${find}) || { echo "$program"; exit 127; }
NODE_OPTIONS=${options}" $NODE_OPTIONS" exec node "$program" "$@"\n`;
          writeFileSync(join(bin, name), script, { mode: 0o755 });
        }
        return { path: [bin] };
      },
    },
  ];
}
