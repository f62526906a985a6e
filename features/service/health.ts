import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cause } from '../../core/errors.ts';
import type { WorkerFile } from '../../core/run/machines.ts';
import { liveWorker } from '../../host/machine/worker.ts';
import type { ServiceName } from './definition.ts';
import { nodeProgram } from './environment.ts';
import { installedServices, serviceLogPath } from './install.ts';
import type { ServiceManager } from './manager.ts';

const START_TIMEOUT_MS = 30_000;
/** A manager may call a service stopped for a moment before it first starts it. */
const SETTLE_MS = 3000;

/** Waits until a worker that started after `since` has joined its server, or plainly will not. */
export async function awaitWorker(manager: ServiceManager, since: Date): Promise<WorkerFile | undefined> {
  const hasTunnel = installedServices(manager).includes('tunnel');
  const began = Date.now();
  for (;;) {
    await sleep(250);
    const live = liveWorker();
    const worker = live && new Date(live.started_at) >= since ? live : undefined;
    const waitedMs = Date.now() - began;
    if (worker?.connected || waitedMs > START_TIMEOUT_MS) return worker;
    if (waitedMs > SETTLE_MS && !(await manager.isRunning(worker && hasTunnel ? 'tunnel' : 'worker')))
      return worker;
  }
}

/** What the service itself can see, which may be less than the shell that installed it can. */
export async function checkServices(
  manager: ServiceManager,
  worker: WorkerFile | undefined,
  projectDir: string,
): Promise<Map<string, Cause[]>> {
  const checks = new Map<string, Cause[]>();
  const check = (name: string, ok: boolean, problem: string, remedy: string) =>
    checks.set(name, ok ? [] : [{ problem, remedy }]);
  if (installedServices(manager).includes('tunnel')) {
    check(
      'Tunnel',
      await manager.isRunning('tunnel'),
      `ssh is not running.${lastWords('tunnel')}`,
      'It is retried every 10 s. Check that `ssh -o BatchMode=yes USER@HOST true` works, with a key that needs no prompt.',
    );
  }
  const running = worker !== undefined && (await manager.isRunning('worker'));
  check(
    'Worker',
    running,
    `The worker has not started.${lastWords('worker')}`,
    `Its log is ${serviceLogPath('worker')}.`,
  );
  if (!running) return checks;

  check(
    'Server',
    worker.connected,
    `The worker has not reached ${worker.address ?? 'its own server'} yet, and keeps trying.`,
    'Check that `calibrate serve` or its service runs there, then run `calibrate service status`.',
  );
  checks.set(`Login${worker.client_version ? ` (client ${worker.client_version})` : ''}`, worker.causes);
  const { visible, hidden } = worker.projects;
  check(
    `Project${visible.includes(projectDir) ? ` ${projectDir}` : 's'}`,
    hidden.length === 0,
    `The service may not read ${hidden.join(', ')}.`,
    `On macOS, move the project out of Documents, Desktop and Downloads, or give ${nodeProgram()} Full Disk Access. Then install again.`,
  );
  return checks;
}

function lastWords(name: ServiceName): string {
  const path = serviceLogPath(name);
  const line = existsSync(path) && readFileSync(path, 'utf8').trim().split('\n').at(-1)?.trim();
  return line ? ` It last said: ${line}` : '';
}
