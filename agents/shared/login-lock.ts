import { waitForLock } from '../../host/system/lock.ts';
import { dataPath } from '../../host/system/paths.ts';

/** A client renews its login minutes before it expires, so one that has just started leaves it good for longer than this. */
const TRUSTED_MS = 20_000;

/** How long a client that has yet to answer may take over renewing its login, which must not be cut short. */
export const RENEWAL_MS = 30_000;

/**
 * Clients that start together on an expired login each spend the refresh token, which signs the user out. So one goes
 * first. `watch` is called as that one starts, and what it returns once it has answered.
 */
export function createLoginLock(name: string, watch: () => () => void = () => () => {}) {
  let renewedAt = 0;
  const isFresh = () => Date.now() - renewedAt < TRUSTED_MS;

  /** Waits until a client may start, and gives the function to call once it has answered or failed to. */
  async function waitForLogin(
    signal?: AbortSignal,
    { alone = false } = {},
  ): Promise<(answered: boolean) => void> {
    if (isFresh() && !alone) return () => {};
    const lock = await waitForLock(dataPath('locks', `${name}.lock`), signal ? { signal } : {});
    if (isFresh() && !alone) {
      lock.release();
      return () => {};
    }
    const afterwards = watch();
    let held = true;
    return (answered) => {
      if (!held) return;
      held = false;
      if (answered) renewedAt = Date.now();
      lock.release();
      afterwards();
    };
  }

  /** For a client that exits as soon as it has answered. One that may renew a login which is still good goes `alone`. */
  async function withLogin<Result>(work: () => Promise<Result>, { alone = false } = {}): Promise<Result> {
    const done = await waitForLogin(undefined, { alone });
    try {
      return await work();
    } finally {
      done(true);
    }
  }

  return { waitForLogin, withLogin };
}
