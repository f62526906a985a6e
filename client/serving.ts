import { setTimeout as sleep } from 'node:timers/promises';
import { describeCause, EXIT, ExplainedError } from '../core/errors.ts';
import type { WorkerFile } from '../core/machine.ts';
import { waitForLock } from '../host/lock.ts';
import { checkSelf } from '../host/machine/self-check.ts';
import { readWorkerFile, workerLockPath, writeWorkerFile } from '../host/machine/worker-file.ts';
import { machineName, rememberProject } from '../host/projects.ts';
import { configuredServer } from '../host/server/address.ts';
import { UnreachableServer } from '../worker/connection.ts';
import { serveMachine } from '../worker/serve-machine.ts';
import { withTemporal } from '../worker/temporal.ts';
import { note } from './output.ts';
import { interruption } from './terminal.ts';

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
  const machine = { name: machineName(givenName), projectDir };
  const log = (line: string) => note(`${new Date().toISOString()} ${line}`);
  rememberProject(projectDir);

  const file: WorkerFile = {
    format: 1,
    pid: process.pid,
    machine: machine.name,
    started_at: new Date().toISOString(),
    address: configuredServer()?.address ?? null,
    ui_url: null,
    connected: false,
    ...(await checkSelf()),
  };
  writeWorkerFile(file);
  for (const cause of file.causes) log(`Runs will park: ${describeCause(cause)}`);

  for (let told = false; !signal.aborted; told = true) {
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
  return EXIT.ok;
}
