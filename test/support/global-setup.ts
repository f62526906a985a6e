import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execaSync } from 'execa';
import type { TestProject } from 'vitest/node';
import { ensureTool, SANDBOX_TOOLS, toolVariable } from '../../host/tools.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** The parent of every folder that the tests make. */
    root: string;
    /** All that a test takes from this machine: where its programs are. */
    machineEnv: Record<string, string>;
  }
}

export default async function setup(project: TestProject): Promise<() => void> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'cal-')));
  // A version manager's shim would look for its interpreters in the throwaway home.
  const python = execaSync('python3', ['-c', 'import sys; print(sys.executable)']).stdout;
  const machineEnv: Record<string, string> = {
    PATH: [dirname(process.execPath), dirname(python), '/usr/bin', '/bin', '/usr/sbin'].join(':'),
    LANG: 'C.UTF-8',
  };
  for (const tool of ['temporal' as const, ...SANDBOX_TOOLS])
    machineEnv[toolVariable(tool)] = await ensureTool(tool);
  project.provide('root', root);
  project.provide('machineEnv', machineEnv);
  return () => rmSync(root, { recursive: true, force: true });
}
