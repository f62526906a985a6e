import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { execaSync } from 'execa';
import type { ProvidedContext } from 'vitest';
import type { TestProject } from 'vitest/node';
import which from 'which';
import { cachePath, PACKAGE_DIR } from '../../host/system/paths.ts';
import { ensureCached } from '../../host/system/tools.ts';
import { findTemporal } from '../../worker/temporal.ts';
import { findMachineEnv, findPython } from './machine-env.ts';
import { startSharedServer } from './shared-server.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** The parent of every folder that the tests make. */
    root: string;
    /** All that a test takes from this machine: where its programs are. */
    machineEnv: Record<string, string>;
    /** The machine's own interpreter. The one on the tests' PATH is an empty environment of it. */
    ownPython: string;
    /** An interpreter that has pytest and the lines of a .pth file that lends it to another environment. */
    pytest: { python: string; libraries: string };
    /** An environment with PostgreSQL, Django, uv, Bun and pnpm. */
    programs: string;
    /** The one server that the end-to-end tests share. */
    temporalAddress: string;
    /** The command without its libraries, for `warm.ts`. */
    warmBundle: string;
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  // Not under TMPDIR, which may be long: the tests nest theirs in it, and a socket's path is limited.
  const root = realpathSync(mkdtempSync('/tmp/cal-'));
  const python = findPython();
  project.provide('pytest', await findPytest(python));
  project.provide('programs', join(await ensureCached('initdb'), '../..'));
  project.provide('root', root);
  project.provide('machineEnv', await findMachineEnv(makeBarePython(python, join(root, 'python'))));
  project.provide('ownPython', python);
  project.provide('warmBundle', await bundleProduct(join(root, 'product.cjs')));
  const server = await startSharedServer(await findTemporal(), root);
  project.provide('temporalAddress', server.address);
  return async () => {
    await server.stop();
    rmSync(root, { recursive: true, force: true });
  };
}

/** The machine's own packages may add to every start of Python, of which the suite has many hundreds. */
function makeBarePython(own: string, folder: string): string {
  execaSync(own, ['-m', 'venv', '--without-pip', folder]);
  return join(folder, 'bin', 'python3');
}

async function bundleProduct(outfile: string): Promise<string> {
  await build({
    entryPoints: [join(PACKAGE_DIR, 'client', 'main.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    packages: 'external',
    // These two keep something of a command's own: its home folder, and the ports that it was given.
    alias: Object.fromEntries(
      ['env-paths', 'get-port'].map((name) => [name, join(PACKAGE_DIR, 'node_modules', name, 'index.js')]),
    ),
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': JSON.stringify(pathToFileURL(join(PACKAGE_DIR, 'dist', 'main.js'))) },
  });
  return outfile;
}

/** The machine's own pytest if it has xdist, else one that is installed into the cache. */
async function findPytest(own: string): Promise<ProvidedContext['pytest']> {
  const probe = `import importlib.util, sys
assert importlib.util.find_spec("xdist")
print(*(p for p in sys.path if p.endswith("-packages")), sep="\\n")`;
  const hasPytest = (python: string) => !execaSync(python, ['-I', '-c', probe], { reject: false }).failed;
  const venv = cachePath('tools', 'pytest-venv');
  let python = [own, join(venv, 'bin', 'python')].find(hasPytest);
  if (!python && which.sync('micromamba', { nothrow: true }))
    python = join(dirname(await ensureCached('pytest')), 'python');
  if (!python) {
    python = join(venv, 'bin', 'python');
    execaSync(own, ['-m', 'venv', '--clear', venv]);
    execaSync(python, ['-m', 'pip', 'install', '--quiet', 'pytest-xdist']);
  }
  return { python, libraries: execaSync(python, ['-I', '-c', probe]).stdout };
}
