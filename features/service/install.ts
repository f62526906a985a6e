import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import which from 'which';
import { ExplainedError } from '../../core/errors.ts';
import { configuredServer } from '../../host/machine/server-address.ts';
import { TUNNEL_ADDRESS, tunnelArguments } from '../../host/machine/tunnel.ts';
import { liveWorker } from '../../host/machine/worker.ts';
import { writeAtomic } from '../../host/system/files.ts';
import { dataPath, PACKAGE_DIR } from '../../host/system/paths.ts';
import { SERVICES, type Service, type ServiceName } from './definition.ts';
import { environmentPath, nodeProgram, renderEnvironment, serviceEnvironment } from './environment.ts';
import type { ServiceManager } from './manager.ts';

export interface ServiceOptions {
  projectDir: string;
  machine: string;
  /** The machine to reach over SSH, and its server's port there. */
  tunnel: { destination: string; serverPort: number } | undefined;
}

export const serviceLogPath = (name: ServiceName) => dataPath('logs', `${name}.log`);

export const installedServices = (manager: ServiceManager) =>
  SERVICES.filter((name) => existsSync(manager.definitionPath(name)));

/** Replaces whatever was installed. The environment may hold keys, so it goes in a private file and not the definition. */
export async function installServices(
  manager: ServiceManager,
  { projectDir, machine, tunnel }: ServiceOptions,
): Promise<void> {
  const variables = serviceEnvironment();
  const services: Service[] = [];
  // Not the project, which may be moved or hidden from a service: launchd would then start nothing.
  const workingDir = dataPath();
  if (tunnel) {
    const args = tunnelArguments(tunnel.destination, tunnel.serverPort);
    services.push({
      name: 'tunnel',
      command: [findSsh(), ...args],
      logPath: serviceLogPath('tunnel'),
      workingDir,
    });
    variables['TEMPORAL_ADDRESS'] = TUNNEL_ADDRESS;
  }
  const role = tunnel || configuredServer() ? 'worker' : 'serve';
  const calibrate = [
    nodeProgram(),
    join(PACKAGE_DIR, 'bin', 'calibrate.js'),
    '-C',
    projectDir,
    role,
    '--machine',
    machine,
  ];
  const command = ['/bin/sh', '-c', '. "$0" && exec "$@"', environmentPath(), ...calibrate];
  services.push({ name: 'worker', command, logPath: serviceLogPath('worker'), workingDir });

  await uninstallServices(manager);
  const other = liveWorker();
  if (other) {
    throw new ExplainedError({
      problem: `A worker that was started by hand is running (process ${other.pid}).`,
      remedy: 'Stop it, and install again.',
    });
  }
  writeAtomic(environmentPath(), renderEnvironment(variables), 0o600);
  try {
    for (const service of services) {
      writeAtomic(service.logPath, '', 0o600);
      writeAtomic(manager.definitionPath(service.name), manager.render(service), 0o644);
      await manager.start(service.name);
    }
  } catch (error) {
    // Half an installation must not come to life at the next login.
    await uninstallServices(manager);
    throw error;
  }
}

export async function uninstallServices(manager: ServiceManager): Promise<ServiceName[]> {
  const installed = installedServices(manager);
  for (const name of installed) {
    await manager.stop(name);
    rmSync(manager.definitionPath(name));
  }
  rmSync(environmentPath(), { force: true });
  return installed;
}

function findSsh(): string {
  const ssh = which.sync('ssh', { nothrow: true });
  if (ssh) return ssh;
  throw new ExplainedError({
    problem: '--via needs ssh, which is not on PATH.',
    remedy: 'Install an OpenSSH client.',
  });
}
