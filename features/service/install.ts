import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import which from 'which';
import type { Agents } from '../../agents/agent.ts';
import { ExplainedError, type Cause } from '../../core/errors.ts';
import { shellQuote } from '../../core/text.ts';
import { configuredServer } from '../../host/machine/server-address.ts';
import { sshOptions, TUNNEL_ADDRESS, tunnelArguments } from '../../host/machine/tunnel.ts';
import { liveWorker } from '../../host/machine/worker.ts';
import { writeAtomic } from '../../host/system/files.ts';
import { dataPath, PACKAGE_DIR } from '../../host/system/paths.ts';
import { isKey, keyPath } from '../../host/system/signing.ts';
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
  agents: Agents,
): Promise<void> {
  const variables = serviceEnvironment(agents);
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

/** Prints the key that the other machine's service was given, else the one in its configuration folder. */
const PRINT_KEY = [
  'for folder in "$HOME/Library/Preferences" "${XDG_CONFIG_HOME:-$HOME/.config}"; do',
  'sed -n "s/^export CALIBRATE_KEY=//p" "$folder/effort-calibrator/service.env"; cat "$folder/effort-calibrator/key";',
  'done 2>/dev/null',
].join(' ');

/** Takes the key of the machine at the far end of a tunnel, so that each obeys the other's requests. Gives any fault. */
export async function fetchKey(destination: string): Promise<Cause[]> {
  if (process.env['CALIBRATE_KEY']) return [];
  const { stdout, stderr } = await execa(
    findSsh(),
    [...sshOptions(), destination, `sh -c ${shellQuote(PRINT_KEY)}`],
    {
      stdin: 'ignore',
      timeout: 30_000,
      reject: false,
    },
  );
  const key = stdout
    .split('\n')
    .map((line) => line.trim())
    .find(isKey);
  if (key) writeAtomic(keyPath(), `${key}\n`, 0o600);
  const said = stderr.trim().split('\n').at(-1);
  return key
    ? []
    : [
        {
          problem: `The key of ${destination} could not be fetched${said ? ` (${said})` : ''}, so each machine will refuse the other's requests.`,
          remedy:
            'Run `calibrate service install` there with this release, check that ssh needs no prompt, and install here again.',
        },
      ];
}
