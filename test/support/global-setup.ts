import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execaSync } from 'execa';
import type { TestProject } from 'vitest/node';
import { ensureCached } from '../../host/tools.ts';
import { findTemporal } from '../../worker/server.ts';
import { findMachineEnv, findPython } from './machine-env.ts';
import { startSharedServer } from './shared-server.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** The parent of every folder that the tests make. */
    root: string;
    /** All that a test takes from this machine: where its programs are. */
    machineEnv: Record<string, string>;
    /** An interpreter that has pytest and is no virtual environment, so that one made from it has pytest too. */
    pytestPython: string;
    /** The one server that the end-to-end tests share. */
    temporalAddress: string;
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'cal-')));
  project.provide('pytestPython', await findPytestPython(findPython()));
  project.provide('root', root);
  project.provide('machineEnv', await findMachineEnv());
  const server = await startSharedServer(await findTemporal(), root);
  project.provide('temporalAddress', server.address);
  return async () => {
    await server.stop();
    rmSync(root, { recursive: true, force: true });
  };
}

async function findPytestPython(python: string): Promise<string> {
  const probe = 'import pytest, sys; assert sys.prefix == sys.base_prefix';
  if (!execaSync(python, ['-I', '-c', probe], { reject: false }).failed) return python;
  return join(dirname(await ensureCached('pytest')), 'python');
}
