import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import * as z from 'zod';
import { loadAgents } from '../../agents/index.ts';
import { describeCause, EXIT, ExplainedError, InputError } from '../../core/errors.ts';
import type { WorkerFile } from '../../core/run/machines.ts';
import { configuredServer, serverHere } from '../../host/machine/server-address.ts';
import {
  checkSelf,
  machineName,
  readWorkerFile,
  workerLockPath,
  writeWorkerFile,
} from '../../host/machine/worker.ts';
import { rememberProject } from '../../host/run/projects.ts';
import { CodeReplaced, isCodeReplaced } from '../../host/system/installation.ts';
import { waitForLock } from '../../host/system/lock.ts';
import { signingKey } from '../../host/system/signing.ts';
import manifest from '../../package.json' with { type: 'json' };
import { UnreachableServer } from '../../worker/connection.ts';
import { serveMachine } from '../../worker/machine/serve-machine.ts';
import { withTemporal } from '../../worker/temporal.ts';
import { action, type Invocation } from '../action.ts';
import { MACHINE } from '../flags.ts';
import { note } from '../terminal/output.ts';
import { interruption } from '../terminal/prompts.ts';

export function declare(command: Command): void {
  command.option(...MACHINE).action(action(serve));
}

const ServeOptions = z.object({ machine: z.string().optional() });

function serve({ projectDir, options }: Invocation): Promise<number> {
  return serveUntilInterrupted(projectDir, ServeOptions.parse(options).machine);
}

export function declareWorker(command: Command): void {
  command.option(...MACHINE).action(action(worker));
}

function worker(invocation: Invocation): Promise<number> {
  if (configuredServer()) return serve(invocation);
  throw new InputError({
    problem: 'A worker joins the server in TEMPORAL_ADDRESS, which is not set.',
    remedy: 'Set it, to 127.0.0.1:7233 behind an SSH tunnel, or use `calibrate serve` to run a server here.',
  });
}

const RECONNECT_MS = 3000;

/** Works as this machine until interrupted. A server that is away, as behind a tunnel, is waited for. */
export async function serveUntilInterrupted(
  projectDir: string,
  givenName: string | undefined,
): Promise<number> {
  const signal = interruption();
  const lock = await waitForLock(workerLockPath(), { signal: AbortSignal.timeout(1000) }).catch(() => {
    const running = readWorkerFile();
    throw new ExplainedError({
      problem: `A worker is already running for this user${running ? `, as ${running.machine} (process ${running.pid})` : ''}.`,
      remedy: 'Stop it first, or run `calibrate service uninstall` if it is the service.',
    });
  });
  const machine = { name: machineName(givenName), projectDir, agents: await loadAgents() };
  const log = (line: string) => note(`${new Date().toISOString()} ${line}`);
  rememberProject(projectDir);
  signingKey(); // Made now, for another machine to fetch.

  const file: WorkerFile = {
    format: 1,
    pid: process.pid,
    release: manifest.version,
    machine: machine.name,
    started_at: new Date().toISOString(),
    address: configuredServer()?.address ?? null,
    server: serverHere(),
    ui_url: null,
    connected: false,
    ...(await checkSelf(machine.agents)),
  };
  writeWorkerFile(file);
  for (const cause of file.causes) log(`Runs will park: ${describeCause(cause)}`);

  for (let told = false; !signal.aborted && !isCodeReplaced(); told = true) {
    try {
      await withTemporal((temporal) => {
        const { target, uiUrl = null } = temporal.server;
        const onReady = () => {
          writeWorkerFile({ ...file, address: target.address, ui_url: uiUrl, connected: true });
          log(
            `Working as ${machine.name} for the server at ${target.address}.${uiUrl ? ` Temporal UI: ${uiUrl}` : ''}`,
          );
        };
        return serveMachine(temporal, machine, { signal, log, onReady });
      });
    } catch (error) {
      if (!(error instanceof UnreachableServer)) throw error;
      if (!told) log(`${error.message} Trying again until it does.`);
      await sleep(RECONNECT_MS, undefined, { signal }).catch(() => {});
    }
  }
  lock.release();
  if (!signal.aborted) throw new CodeReplaced();
  return EXIT.ok;
}
