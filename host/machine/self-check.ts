import { explain, type Cause } from '../../core/errors.ts';
import type { WorkerFile } from '../../core/machine.ts';
import { checkLogin, openRoutes } from '../access/routes.ts';
import { locateClient } from '../claude/locate.ts';
import { isForbidden, knownProjects, visibleProjects } from '../projects.ts';

/** What this process can see. Under a service manager it may be less than a shell can. */
export async function checkSelf(): Promise<
  Pick<WorkerFile, 'client_version' | 'signed_in' | 'causes' | 'projects'>
> {
  const projects = {
    visible: visibleProjects(),
    hidden: knownProjects().filter(isForbidden),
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
