import { join } from 'node:path';
import * as z from 'zod';
import { readCached } from '../files.ts';
import { waitForLock } from '../lock.ts';
import { claudeConfigDir, dataPath } from '../paths.ts';
import { warn } from '../warn.ts';

/** A client renews its login minutes before it expires, so one that has just started leaves it good for longer than this. */
const TRUSTED_MS = 20_000;

let renewedAt = 0;
const isFresh = () => Date.now() - renewedAt < TRUSTED_MS;

/**
 * Waits until a client may start on the user's login, and gives the function to call once it has answered.
 * Clients that start together on an expired login each spend the refresh token, which signs the user out.
 */
export async function waitForLogin(signal?: AbortSignal): Promise<(answered: boolean) => void> {
  if (isFresh()) return () => {};
  const lock = await waitForLock(dataPath('locks', 'login.lock'), signal ? { signal } : {});
  if (isFresh()) {
    lock.release();
    return () => {};
  }
  const before = liveModel();
  let held = true;
  return (answered) => {
    if (!held) return;
    held = false;
    if (answered) renewedAt = Date.now();
    lock.release();
    const after = liveModel();
    if (after !== before)
      warn(
        `Claude Code changed "model" in ${settingsFile()} from ${before ?? 'nothing'} to ${after ?? 'nothing'}, as it may on its first start after an install or an upgrade. Put it back if you want to keep it.`,
      );
  };
}

/** For a client that exits as soon as it has answered. */
export async function withLogin<Result>(work: () => Promise<Result>): Promise<Result> {
  const done = await waitForLogin();
  try {
    return await work();
  } finally {
    done(true);
  }
}

const settingsFile = () => join(claudeConfigDir(), 'settings.json');
const liveModel = () => readCached(settingsFile(), z.object({ model: z.string() }))?.model;
