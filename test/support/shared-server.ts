import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import getPort from 'get-port';
import { startGuarded } from '../../host/system/process.ts';

/** The real dev server, in memory. It ends if another process takes a port that it has chosen, and is then started again. */
export async function startSharedServer(
  program: string,
  home: string,
  startsLeft = 3,
): Promise<{ address: string; stop: () => Promise<unknown> }> {
  const port = await getPort({ host: '127.0.0.1' });
  const address = `127.0.0.1:${port}`;
  // By default it collects garbage so often that this is much of its work.
  const env = { HOME: home, TEMPORAL_VERSION_CHECK_DISABLED: '1', GOGC: '400' };
  const args = [
    'server',
    'start-dev',
    '--headless',
    '--ip',
    '127.0.0.1',
    '--port',
    String(port),
    '--log-level',
    'error',
  ];
  const server = startGuarded([program, ...args], { cwd: home, env, sweep: false, gently: false });
  server.stdout.resume();
  let said = '';
  server.stderr.on('data', (chunk: Buffer) => (said += chunk.toString()));
  let hasEnded = false;
  void server.exited.then(() => (hasEnded = true));

  const describe = ['operator', 'namespace', 'describe', '--namespace', 'default', '--address', address];
  for (
    let tries = 0;
    (await execa(program, describe, { env, extendEnv: false, reject: false })).failed;
    tries++
  ) {
    if (hasEnded || tries > 300) {
      await server.end();
      if (startsLeft > 1) return startSharedServer(program, home, startsLeft - 1);
      throw new Error(`The shared Temporal server did not start. ${said}`);
    }
    await sleep(100);
  }
  return { address, stop: () => server.end() };
}
