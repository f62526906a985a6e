import { cpSync, existsSync, mkdirSync, mkdtempSync, renameSync, utimesSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inject, onTestFinished, vi } from 'vitest';
import { isLightClient } from './light-client.ts';
import { PREVIOUS_CLIENT } from './previous-client.ts';
import {
  CACHE_FOLDER,
  createUser,
  CURRENT_CLIENT,
  type Command,
  type User,
  type UserOptions,
} from './user.ts';
import { startWarm } from './warm.ts';

/** The machines of a test are one user's, unless it gives one another key. */
export const COMMON_KEY = 'c0'.repeat(32);

export interface MachineOptions extends UserOptions {
  /** Use the embedded server instead of the shared one. */
  embedded?: boolean;
  /** Start as a new user does, with no proof of the sandbox, the machine's own Python and a new process for every command. */
  cold?: boolean;
}

/**
 * A user's machine for the length of one test. Commands left running are ended with it. `calibrate` uses a warm
 * process. `start` runs the built command in a new one, which is also the cheaper for a command that will be killed.
 */
export async function createMachine({ embedded, cold, ...options }: MachineOptions = {}): Promise<User> {
  const server: Record<string, string> = embedded ? {} : { TEMPORAL_ADDRESS: inject('temporalAddress') };
  const env: Record<string, string> = {
    ...inject('machineEnv'),
    CALIBRATE_KEY: COMMON_KEY,
    ...server,
    ...options.env,
  };
  if (cold) env['PATH'] = `${dirname(inject('ownPython'))}:${env['PATH']}`;
  const user = await createUser({ ...options, env }, cold ? undefined : claimFolder());
  const proofs = cold ? undefined : inheritProofs(user);
  proofs?.vouchFor(options.client ?? CURRENT_CLIENT);

  const started: Command[] = [];
  const warm: Command[] = [];
  onTestFinished(async () => {
    // A command that ends by itself leaves its warm process to the next.
    for (const command of warm) command.kill('SIGTERM');
    await Promise.race([Promise.all(warm), sleep(5000, undefined, { ref: false })]);
    for (const command of [...started, ...warm]) command.kill('SIGKILL');
    await Promise.all([...started, ...warm]);
    await user.api.close();
    await proofs?.handOn();
  });
  const start: User['start'] = (...args) => {
    const command = user.start(...args);
    started.push(command);
    return command;
  };
  const calibrateWith: User['calibrateWith'] = (moreEnv, ...args) => {
    if (cold) return start(args, moreEnv);
    const command = startWarm(args, user.projectDir, { ...user.env, ...moreEnv });
    warm.push(command);
    return command;
  };
  const installClient = (client: string) => {
    user.installClient(client);
    proofs?.vouchFor(client);
  };
  return { ...user, start, installClient, calibrateWith, calibrate: (...args) => calibrateWith({}, ...args) };
}

/** The first of a few folders that no test is using. */
function claimFolder(): string {
  for (let number = 0; ; number++) {
    const folder = join(inject('root'), `u${String(number).padStart(3, '0')}`);
    try {
      mkdirSync(folder);
      return folder;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
  }
}

/**
 * Proving the sandbox takes several starts of the real client, and holds for one build and one temporary folder.
 * So users take turns at the same few paths, and each is left the proofs of the one before, and nothing else.
 */
function inheritProofs(user: User) {
  const [own, kept] = [
    join(user.home, CACHE_FOLDER, 'proofs'),
    join(inject('root'), 'proofs', basename(user.root)),
  ];
  if (existsSync(kept)) cpSync(kept, own, { recursive: true });
  const steady = join(user.root, 'steady', 'claude');
  return {
    /**
     * A build is known by its version, path, size and time. A stand-in's proof never serves the real client, and a
     * test's own client stays a build of its own.
     */
    vouchFor(client: string): void {
      const wrapper = join(user.bin, 'claude');
      if (client === CURRENT_CLIENT || client === PREVIOUS_CLIENT) utimesSync(wrapper, 0, 0);
      if (client === steady || isLightClient(client)) utimesSync(wrapper, 1, 1);
    },
    async handOn(): Promise<void> {
      // The folder stays taken if a process might still write there.
      const isQuiet = async () => (await user.processes()).length === 0;
      if (!(await vi.waitUntil(isQuiet, { timeout: 5000, interval: 200 }).catch(() => false))) return;
      if (existsSync(own)) cpSync(own, kept, { recursive: true });
      renameSync(user.root, mkdtempSync(join(inject('root'), 'used-')));
    },
  };
}

/** Waits for a condition. The limit is for a hung test, not a measure of speed. */
export function until<Value>(condition: () => Value | Promise<Value>): Promise<NonNullable<Value>> {
  return vi.waitUntil(condition, { timeout: 120_000, interval: 100 }) as Promise<NonNullable<Value>>;
}
