import { randomUUID } from 'node:crypto';
import { until } from './machine.ts';
import type { User } from './user.ts';

/** Tests share a server, so each machine needs a name of its own. */
export const uniqueName = (name: string) => `${name}-${randomUUID().slice(0, 6)}`;

/** Starts `serve` or `worker`, and waits until it is working. */
export async function startWorker(
  machine: User,
  name: string,
  command: 'serve' | 'worker' = 'worker',
  env: Record<string, string> = {},
) {
  const process = machine.calibrateWith(env, command, '--machine', name);
  let log = '';
  process.stderr.on('data', (chunk: Buffer) => (log += chunk.toString()));
  const address = await until(() => {
    if (process.exitCode !== null) throw new Error(`The worker ended: ${log}`);
    return /for the server at (\S+)\.( |\n)/.exec(log)?.[1];
  });
  return { process, address, log: () => log };
}
