import { existsSync, readdirSync } from 'node:fs';
import { errorCode, explain, type Cause } from '../../core/errors.ts';
import type { WorkerFile } from '../../core/machine.ts';
import { checkLogin, openRoutes } from '../access/routes.ts';
import { locateClient } from '../claude/locate.ts';
import { knownProjects } from '../projects.ts';

/** What this process can see. Under a service manager it may be less than a shell can. */
export async function checkSelf(): Promise<
  Pick<WorkerFile, 'client_version' | 'signed_in' | 'causes' | 'projects'>
> {
  const dirs = knownProjects();
  const projects = {
    visible: dirs.filter((dir) => existsSync(dir) && !isForbidden(dir)),
    hidden: dirs.filter(isForbidden),
  };
  let version: string | null = null;
  let loginCauses: Cause[];
  try {
    const client = await locateClient();
    version = client.version;
    loginCauses = await checkLogin(client);
  } catch (error) {
    loginCauses = explain(error).causes;
  }
  return {
    client_version: version,
    signed_in: loginCauses.length === 0,
    causes: [...loginCauses, ...openRoutes()],
    projects,
  };
}

/** macOS keeps a service out of Documents and Desktop until it is allowed in. */
function isForbidden(dir: string): boolean {
  try {
    readdirSync(dir);
    return false;
  } catch (error) {
    return errorCode(error) !== 'ENOENT';
  }
}
