import { inject, onTestFinished, vi } from 'vitest';
import { createUser, type User, type UserOptions } from './user.ts';

export interface MachineOptions extends UserOptions {
  /** Use the embedded server instead of the shared one. */
  embedded?: boolean;
}

/** A user's machine for the length of one test. Commands left running are ended with it. */
export async function createMachine({ embedded = false, ...options }: MachineOptions = {}): Promise<User> {
  const server: Record<string, string> = embedded ? {} : { TEMPORAL_ADDRESS: inject('temporalAddress') };
  const user = await createUser({ ...options, env: { ...inject('machineEnv'), ...server, ...options.env } });
  const started: ReturnType<User['start']>[] = [];
  onTestFinished(async () => {
    for (const command of started) command.kill('SIGKILL');
    await Promise.all(started);
    await user.api.close();
  });
  const start: User['start'] = (...args) => {
    const command = user.start(...args);
    started.push(command);
    return command;
  };
  return { ...user, start, calibrate: (...args) => start(args) };
}

/** Waits for a condition. The limit is for a hung test, not a measure of speed. */
export function until<Value>(condition: () => Value | Promise<Value>): Promise<NonNullable<Value>> {
  return vi.waitUntil(condition, { timeout: 120_000, interval: 50 }) as Promise<NonNullable<Value>>;
}
