// Starts the same command again on the code that has replaced ours.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { EXIT } from '../core/errors.ts';
import { isCodeWhole } from '../host/system/installation.ts';
import { PACKAGE_DIR } from '../host/system/paths.ts';
import { note } from './terminal/output.ts';

const RESTARTED = 'CALIBRATE_RESTARTED';
/** A restarted command asks its first process for the next restart, so that they do not pile up. */
const RESTART_EXIT = 75;
const INSTALL_PATIENCE_MS = 10 * 60_000;

/** A restarted command must not go on spending once its first process has been killed. */
export function endWithParent(): void {
  if (!process.env[RESTARTED]) return;
  process.on('disconnect', () => process.kill(process.pid, 'SIGTERM'));
  process.channel?.unref();
}

/** Gives the exit code. */
export async function restart(): Promise<number> {
  if (process.env[RESTARTED]) return RESTART_EXIT;
  for (;;) {
    note('effort-calibrator has been upgraded, so this command starts again. Nothing is lost.');
    for (const deadline = Date.now() + INSTALL_PATIENCE_MS; !isCodeWhole() && Date.now() < deadline;)
      await sleep(500);
    const child = fork(join(PACKAGE_DIR, 'bin', 'calibrate.js'), process.argv.slice(2), {
      env: { ...process.env, [RESTARTED]: '1' },
    });
    // Ctrl-C reaches it by itself.
    const passOn = () => child.kill('SIGTERM');
    process.on('SIGTERM', passOn);
    const [code] = (await once(child, 'exit')) as [number | null];
    process.off('SIGTERM', passOn);
    if (code !== RESTART_EXIT) return code ?? EXIT.interrupted;
  }
}
