import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execaSync } from 'execa';
import type { ProvidedContext } from 'vitest';
import type { TestProject } from 'vitest/node';
import which from 'which';
import { cachePath } from '../../host/system/paths.ts';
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
    /** An interpreter that has pytest and the lines of a .pth file that lends it to another environment. */
    pytest: { python: string; libraries: string };
    /** The one server that the end-to-end tests share. */
    temporalAddress: string;
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  // Not under TMPDIR, which may be long: the tests nest theirs in it, and a socket's path is limited.
  const root = realpathSync(mkdtempSync('/tmp/cal-'));
  project.provide('pytest', await findPytest(findPython()));
  project.provide('root', root);
  project.provide('machineEnv', await findMachineEnv());
  const server = await startSharedServer(await findTemporal(), root);
  project.provide('temporalAddress', server.address);
  return async () => {
    await server.stop();
    rmSync(root, { recursive: true, force: true });
  };
}

/** The machine's own pytest, else one that is installed into the cache. */
async function findPytest(own: string): Promise<ProvidedContext['pytest']> {
  const probe = 'import pytest, sys; print(*(p for p in sys.path if p.endswith("-packages")), sep="\\n")';
  const hasPytest = (python: string) => !execaSync(python, ['-I', '-c', probe], { reject: false }).failed;
  const venv = cachePath('tools', 'pytest-venv');
  let python = [own, join(venv, 'bin', 'python')].find(hasPytest);
  if (!python && which.sync('micromamba', { nothrow: true }))
    python = join(dirname(await ensureCached('pytest')), 'python');
  if (!python) {
    python = join(venv, 'bin', 'python');
    execaSync(own, ['-m', 'venv', '--clear', venv]);
    execaSync(python, ['-m', 'pip', 'install', '--quiet', 'pytest']);
  }
  return { python, libraries: execaSync(python, ['-I', '-c', probe]).stdout };
}
