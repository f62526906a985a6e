import { InvalidArgumentError, type Command } from 'commander';
import * as z from 'zod';
import { loadAgents } from '../../agents/index.ts';
import { EXIT, ExplainedError, InputError, type Cause } from '../../core/errors.ts';
import type { WorkerFile } from '../../core/run/machines.ts';
import { awaitWorker, checkServices } from '../../features/service/health.ts';
import {
  fetchKey,
  installedServices,
  installServices,
  uninstallServices,
} from '../../features/service/install.ts';
import { serviceManager, type ServiceManager } from '../../features/service/manager.ts';
import { TUNNEL_ADDRESS } from '../../host/machine/tunnel.ts';
import { liveWorker, machineName } from '../../host/machine/worker.ts';
import { action, type Invocation } from '../action.ts';
import { JSON_FLAG, MACHINE } from '../flags.ts';
import { listChecks, note, print, printChecks, printJson } from '../terminal/output.ts';

export function declare(service: Command): void {
  declareInstall(service);
  declareStatus(service);
  declareUninstall(service);
}

function declareInstall(service: Command): void {
  service
    .command('install')
    .description('run `serve` from every login, or `worker` with --via or TEMPORAL_ADDRESS')
    .option(...MACHINE)
    .option('--via <user@host>', "join that machine's server through an SSH tunnel, kept up across sleep")
    .option('--server-port <port>', "the server's port on that machine (default: 7233)", port)
    .option(...JSON_FLAG)
    .action(action(install));
}

const InstallOptions = z.object({
  machine: z.string().optional(),
  via: z.string().optional(),
  serverPort: z.number().optional(),
  json: z.boolean().default(false),
});

async function install({ projectDir, options }: Invocation): Promise<number> {
  const { machine, via, serverPort, json } = InstallOptions.parse(options);
  if (serverPort !== undefined && via === undefined)
    throw new InputError({
      problem: '--server-port is the far end of a tunnel.',
      remedy: 'Add --via USER@HOST, or leave it out.',
    });

  const manager = serviceManager();
  const since = new Date();
  const tunnel = via === undefined ? undefined : { destination: via, serverPort: serverPort ?? 7233 };
  await installServices(manager, { projectDir, machine: machineName(machine), tunnel }, await loadAgents());
  for (const name of installedServices(manager)) note(`Installed ${manager.definitionPath(name)}`);
  if (tunnel) note(`Commands here reach that server with: export TEMPORAL_ADDRESS=${TUNNEL_ADDRESS}`);
  if (process.platform === 'linux')
    note('To keep it running while you are logged out: loginctl enable-linger');
  const keyChecks = new Map(tunnel && [['Key', await fetchKey(tunnel.destination)]]);
  return showServices(manager, await awaitWorker(manager, since), projectDir, json, keyChecks);
}

function port(text: string): number {
  const value = Number(text);
  if (Number.isInteger(value) && value >= 1 && value <= 65_535) return value;
  throw new InvalidArgumentError('Give a port number from 1 to 65535.');
}

function declareStatus(service: Command): void {
  service
    .command('status')
    .description('say whether the service runs, and saw the login and the project when it started')
    .option(...JSON_FLAG)
    .action(action(status));
}

const StatusOptions = z.object({ json: z.boolean().default(false) });

function status({ projectDir, options }: Invocation): Promise<number> {
  const manager = serviceManager();
  if (installedServices(manager).length > 0)
    return showServices(manager, liveWorker(), projectDir, StatusOptions.parse(options).json);
  throw new ExplainedError({
    problem: 'No service is installed.',
    remedy: 'Run `calibrate service install` in the project folder.',
  });
}

export async function showServices(
  manager: ServiceManager,
  worker: WorkerFile | undefined,
  projectDir: string,
  asJson: boolean,
  moreChecks = new Map<string, Cause[]>(),
): Promise<number> {
  const checks = listChecks(new Map([...(await checkServices(manager, worker, projectDir)), ...moreChecks]));
  const ok = checks.every((check) => check.ok);
  if (asJson) printJson({ ok, services: installedServices(manager), worker: worker ?? null, checks });
  else {
    printChecks(checks);
    if (ok) print(`Working as ${worker?.machine} for the server at ${worker?.address}.`);
    if (ok && worker?.ui_url) print(`Temporal UI: ${worker.ui_url}`);
  }
  return ok ? EXIT.ok : EXIT.failed;
}

function declareUninstall(service: Command): void {
  service
    .command('uninstall')
    .description('stop the service and its tunnel, and remove them')
    .option(...JSON_FLAG)
    .action(action(uninstall));
}

const UninstallOptions = z.object({ json: z.boolean().default(false) });

async function uninstall({ options }: Invocation): Promise<number> {
  const removed = await uninstallServices(serviceManager());
  if (UninstallOptions.parse(options).json) printJson({ removed });
  else if (removed.length === 0) print('No service is installed.');
  else
    print(
      `Stopped and removed the ${removed.join(' and the ')}. A run that was under way is paused, and loses no finished trial.`,
    );
  return EXIT.ok;
}
