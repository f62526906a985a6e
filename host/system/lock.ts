import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock as tryLockDescriptor } from 'fs-native-extensions';
import { dataPath } from './paths.ts';

/** The kernel holds these locks, so one ends with its process and never goes stale during sleep. */
export interface Lock {
  fd: number;
  release(): void;
}

interface LockOptions {
  shared?: boolean;
  signal?: AbortSignal;
}

export function tryLock(path: string, { shared = false }: LockOptions = {}): Lock | undefined {
  mkdirSync(dirname(path), { recursive: true });
  const fd = openSync(path, 'a+');
  if (tryLockDescriptor(fd, { shared })) return { fd, release: () => closeSync(fd) };
  closeSync(fd);
  return undefined;
}

export async function waitForLock(path: string, options: LockOptions = {}): Promise<Lock> {
  for (;;) {
    const lock = tryLock(path, options);
    if (lock) return lock;
    await sleep(50, undefined, { signal: options.signal });
  }
}

export async function withLock<Result>(path: string, work: () => Result | Promise<Result>): Promise<Result> {
  const lock = await waitForLock(path);
  try {
    return await work();
  } finally {
    lock.release();
  }
}

/** Whether some process holds the exclusive lock. */
export function isLocked(path: string): boolean {
  const lock = tryLock(path, { shared: true });
  lock?.release();
  return lock === undefined;
}

/** For the brief changes that one user's commands must not make at once: opening a run, applying, installing. */
export function withUserLock<Result>(work: () => Result | Promise<Result>): Promise<Result> {
  return withLock(dataPath('locks', 'user.lock'), work);
}
