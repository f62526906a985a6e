import { installedServices, uninstallServices } from '../service/install.ts';
import { serviceManager } from '../service/manager.ts';
import type { Leftover } from './leftover.ts';
import { neededNow, type Needs } from './needs.ts';

export function serviceLeftovers(needs: Needs): Leftover[] {
  const manager = serviceManager();
  return installedServices(manager).map((name) => ({
    kind: 'service',
    name: manager.definitionPath(name),
    bytes: null,
    keptBecause: neededNow(needs),
    remove: () => uninstallServices(manager),
  }));
}
