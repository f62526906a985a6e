import { rmSync } from 'node:fs';
import { findMachineEnv } from '../test/support/machine-env.ts';
import { repairs, studyOfPairs } from '../test/support/scripts.ts';
import { startSharedServer } from '../test/support/shared-server.ts';
import { createUser, type User } from '../test/support/user.ts';
import { findTemporal } from '../worker/temporal.ts';

/** A made-up user whose experiment `long` is a study of this many pairs on `invoice`, and a server for it. */
export async function withStudyUser(
  pairs: number,
  work: (user: User, address: string) => Promise<void>,
): Promise<void> {
  const user = await createUser({
    env: await findMachineEnv(),
    files: { 'experiments/long.yaml': studyOfPairs(pairs) },
  });
  const server = await startSharedServer(await findTemporal(), user.root);
  user.env['TEMPORAL_ADDRESS'] = server.address;
  try {
    await work(user, server.address);
  } finally {
    await Promise.all([server.stop(), user.api.close()]);
    rmSync(user.root, { recursive: true, force: true });
  }
}

/** The mean seconds between first requests, over whole pairs so that each brings its grading. */
export async function secondsPerTrial(
  user: User,
  pairs: number,
  work: () => Promise<unknown>,
): Promise<number> {
  const starts: number[] = [];
  user.setScript((request) => {
    if (request.index === 0) starts.push(performance.now());
    return repairs(request);
  });
  await work();
  if (starts.length !== 2 * pairs) throw new Error(`There were ${starts.length} trials.`);
  return ((starts.at(-2) ?? 0) - (starts[0] ?? 0)) / (starts.length - 2) / 1000;
}
