import { dirname } from 'node:path';
import { execaSync } from 'execa';
import { ensureTool, SANDBOX_TOOLS, toolVariable } from '../../host/system/tools.ts';
import { findTemporal } from '../../worker/temporal.ts';

/** The interpreter itself: a version manager's shim would look for it in the throwaway home. */
export const findPython = () => execaSync('python3', ['-c', 'import sys; print(sys.executable)']).stdout;

/** All that a test or a benchmark takes from this machine: where its programs are. */
export async function findMachineEnv(python = findPython()): Promise<Record<string, string>> {
  const env: Record<string, string> = {
    PATH: [dirname(process.execPath), dirname(python), '/usr/bin', '/bin', '/usr/sbin'].join(':'),
    LANG: process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8',
    [toolVariable('temporal')]: await findTemporal(),
  };
  for (const tool of SANDBOX_TOOLS) env[toolVariable(tool)] = await ensureTool(tool);
  return env;
}
