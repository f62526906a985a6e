import { existsSync, mkdirSync, readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { execa } from 'execa';
import which from 'which';
import { ExplainedError } from '../../../core/errors.ts';
import { hashValue } from '../../../core/hash.ts';
import { crateName } from '../../../core/tasks/cargo-report.ts';
import { goModule } from '../../../core/tasks/go-report.ts';
import { listFolder } from '../../system/files.ts';
import { cachePath } from '../../system/paths.ts';
import { linkUnlessPresent } from '../tree.ts';
import { holdsSecrets, installation, type Dependency, type Search } from './dependency.ts';

/** Where a compiler keeps what it builds: in the sandbox's own home folder. */
export const BUILD_FOLDER = '.build-cache';

export async function goDependencies(search: Search): Promise<Dependency[]> {
  const question = ['env', 'GOROOT', 'GOMODCACHE', 'GOVERSION', 'CGO_ENABLED'];
  const [root = '', modules = '', version, cgo = '0'] = await ask(
    'go',
    question,
    search,
    'https://go.dev/dl',
  );
  // A published copy of the project may hold the fix. The cache spells a capital as "!" and the small letter.
  const own = manifests('go.mod', search)
    .map((text) => goModule(text).replace(/[A-Z]/g, (letter) => `!${letter.toLowerCase()}`))
    .filter(Boolean);
  const copies = own.flatMap((name) => [
    join(modules, 'cache/download', name, '@v'),
    ...entries(join(modules, dirname(name)), (entry) => entry.startsWith(`${basename(name)}@`)),
  ]);
  const shared = existsSync(modules) && !holdsSecrets(modules, search.sandbox) ? [modules] : [];
  const offline = { GOPROXY: 'off', GOTOOLCHAIN: 'local', GOENV: 'off' };
  return [
    {
      readable: [...installation(join(root, 'bin/go'), [root], [], search.sandbox), ...shared],
      hidden: copies.filter((path) => existsSync(path)),
      probe: 'go version',
      version: () => [version, root, cgo],
      attach: (_, home) => ({
        path: [join(root, 'bin')],
        env: {
          ...offline,
          GOROOT: root,
          GOMODCACHE: modules,
          CGO_ENABLED: cgo,
          GOCACHE: join(home, BUILD_FOLDER),
        },
      }),
    },
  ];
}

export async function rustDependencies(search: Search): Promise<Dependency[]> {
  // The toolchain itself is used, since rustup's stand-ins cannot work with the home folder hidden.
  const [root = ''] = await ask('rustc', ['--print', 'sysroot'], search, 'https://rustup.rs');
  const version = await ask('rustc', ['--version'], search, 'https://rustup.rs');
  // Cargo's own folder also holds tokens, so it gets another, with links to the downloaded crates alone.
  const usersHome = process.env['CARGO_HOME'] || join(homedir(), '.cargo');
  const cargoHome = cachePath('builds', `cargo-${hashValue(usersHome).slice(0, 16)}`);
  const downloads = ['registry', 'git']
    .map((name) => join(usersHome, name))
    .filter((path) => existsSync(path));
  mkdirSync(cargoHome, { recursive: true });
  for (const path of downloads) linkUnlessPresent(path, join(cargoHome, basename(path)));

  const own = manifests('Cargo.toml', search).flatMap((text) => crateName(text) ?? []);
  const copies = ['src', 'cache']
    .flatMap((kind) => entries(join(usersHome, 'registry', kind), () => true))
    .flatMap((registry) => entries(registry, (entry) => own.includes(entry.replace(/-\d+\.\d+\.\d.*/, ''))));
  const toolchain = installation(join(root, 'bin/rustc'), [root], [], search.sandbox);
  return [
    {
      readable: [...toolchain, ...[cargoHome, ...downloads].map((path) => realpathSync(path))],
      hidden: copies,
      probe: 'cargo --version',
      version: () => [version, root],
      attach: (_, home) => ({
        path: [join(root, 'bin')],
        env: { CARGO_HOME: cargoHome, CARGO_NET_OFFLINE: 'true', CARGO_TARGET_DIR: join(home, BUILD_FOLDER) },
      }),
    },
  ];
}

function entries(folder: string, wanted: (name: string) => boolean): string[] {
  return listFolder(folder)
    .filter(wanted)
    .map((name) => join(folder, name));
}

/** The checkout's files of this name that the tree under test has too. */
function manifests(name: string, { checkout, paths }: Search): string[] {
  const files =
    checkout === null
      ? []
      : paths.filter((path) => basename(path) === name).map((path) => join(checkout, path));
  return files.filter((file) => existsSync(file)).map((file) => readFileSync(file, 'utf8'));
}

const answers = new Map<string, string[]>();

/** Asked in the project folder, which may pin a toolchain of its own. */
async function ask(name: string, args: string[], { sandbox }: Search, source: string): Promise<string[]> {
  const program = which.sync(name, { path: sandbox.path, nothrow: true });
  const key = JSON.stringify([program, args, sandbox.projectDir]);
  const options = { cwd: sandbox.projectDir, stdin: 'ignore', timeout: 60_000, reject: false } as const;
  if (program && !answers.has(key)) {
    const { stdout, failed } = await execa(program, args, options);
    if (!failed) answers.set(key, stdout.split('\n'));
  }
  const answer = answers.get(key);
  if (answer) return answer;
  throw new ExplainedError({
    problem: `These tests need ${name}, which ${program ? `fails in ${sandbox.projectDir}` : 'was not found'}.`,
    remedy: `Install it from ${source}, put it on PATH, and check that \`${name} ${args.join(' ')}\` works there.`,
  });
}
