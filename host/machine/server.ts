import { once } from 'node:events';
import { connect } from 'node:net';
import { userInfo } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort, { clearLockedPorts } from 'get-port';
import * as z from 'zod';
import { ExplainedError } from '../../core/errors.ts';
import { readCached, writeJson } from '../system/files.ts';
import { isLocked, tryLock, withLock, type Lock } from '../system/lock.ts';
import { dataPath } from '../system/paths.ts';
import { startGuarded, type GuardedProcess } from '../system/process.ts';

const ServerFile = z.object({ format: z.literal(1), port: z.number(), ui_port: z.number() });
type ServerPorts = z.infer<typeof ServerFile>;

const START_TIMEOUT_MS = 60_000;
const serverPath = (name: string) => dataPath('server', name);

export const recordedPorts = () => readCached(serverPath('server.json'), ServerFile);
export const isServerRunning = () => isLocked(serverPath('server.lock'));

export interface EmbeddedServer {
  ports: ServerPorts;
  /** Stops the server if this process started it. Any other process that still needs it starts it again. */
  release(): Promise<void>;
}

/**
 * Keeps the user's one server alive. Two servers on one database both stall, so whoever takes the lock
 * starts it, on the ports that it had before, and everyone else attaches.
 */
export async function keepServer(
  findProgram: () => Promise<string>,
  whileStarting = () => {},
): Promise<EmbeddedServer> {
  let owned: GuardedProcess | undefined;
  const ensure = async () => {
    const program = isServerRunning() ? undefined : await findProgram();
    // Ports belong to the machine, so choosing them takes a lock that does not depend on the home folder.
    await withLock(`/tmp/effort-calibrator-${userInfo().uid}-ports.lock`, async () => {
      const lock = program && tryLock(serverPath('server.lock'));
      if (!lock) return;
      try {
        owned = await start(program, lock, whileStarting);
      } finally {
        lock.release(); // The server has inherited it, so it is held exactly as long as the server lives.
      }
    });
  };

  const deadline = Date.now() + START_TIMEOUT_MS;
  let ports: ServerPorts | undefined;
  while (!ports || !isServerRunning() || !(await isListening(ports.port))) {
    if (Date.now() > deadline) throw startFailure('another process holds its lock, but it does not answer');
    if (ports) await sleep(50);
    await ensure();
    ports = recordedPorts();
  }

  const released = new AbortController();
  const keeping = (async () => {
    while (await sleep(500, true, { signal: released.signal }).catch(() => false)) {
      if (isServerRunning()) continue;
      await owned?.end();
      await ensure().catch(() => {});
    }
  })();
  return {
    ports,
    async release() {
      released.abort();
      await keeping;
      await owned?.end();
    },
  };
}

async function start(program: string, lock: Lock, whileStarting: () => void): Promise<GuardedProcess> {
  const before = recordedPorts();
  const free = (...preferred: (number | undefined)[]) =>
    firstFree(preferred.filter((port) => port !== undefined));
  const ports: ServerPorts = {
    format: 1,
    port: await free(before?.port, 7233),
    ui_port: await free(before?.ui_port, 8233),
  };
  writeJson(serverPath('server.json'), ports);

  const args = [
    [
      'server',
      'start-dev',
      '--ip',
      '127.0.0.1',
      '--port',
      String(ports.port),
      '--ui-port',
      String(ports.ui_port),
    ],
    ['--db-filename', 'temporal.sqlite', '--log-level', 'error'],
    // A power cut may lose the last commits. Evidence lives in files, so no result goes with them.
    ['--sqlite-pragma', 'journal_mode=WAL', '--sqlite-pragma', 'synchronous=NORMAL'],
  ].flat();
  const env = { HOME: serverPath(''), TEMPORAL_VERSION_CHECK_DISABLED: '1' };
  // SQLite survives SIGKILL, and SIGTERM would add more than a second to every command.
  const server = startGuarded([program, ...args], {
    cwd: serverPath(''),
    env,
    sweep: false,
    gently: false,
    holds: lock.fd,
  });
  let complaint = '';
  let exited = false;
  server.stdout.resume();
  server.stderr.on('data', (chunk: Buffer) => (complaint = (complaint + chunk.toString()).slice(-300)));
  void server.exited.then(() => {
    exited = true;
    return server.end();
  });

  whileStarting();
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await isListening(ports.port))) {
    if (exited || Date.now() > deadline) {
      await server.end();
      throw startFailure(complaint.trim() || 'it gave no reason');
    }
    await sleep(20);
  }
  return server;
}

/** get-port remembers what it has handed out, and would refuse a restarted server its own port. */
async function firstFree(preferred: number[]): Promise<number> {
  clearLockedPorts();
  return getPort({ host: '127.0.0.1', port: preferred });
}

async function isListening(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

function startFailure(reason: string): ExplainedError {
  return new ExplainedError({
    problem: `The Temporal server did not start: ${reason}.`,
    remedy: `Repeat the command. If it fails again its database may be damaged, so delete ${serverPath('')}: every result is kept outside it.`,
  });
}
