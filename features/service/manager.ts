import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { ExplainedError } from '../../core/errors.ts';
import {
  launchdLabel,
  renderPlist,
  renderUnit,
  systemdUnit,
  type Service,
  type ServiceName,
} from './definition.ts';

export interface ServiceManager {
  definitionPath(name: ServiceName): string;
  render(service: Service): string;
  /** Starts the written definition now and at every login. */
  start(name: ServiceName): Promise<void>;
  /** Returns once the process is gone. A service that is not loaded is no error. */
  stop(name: ServiceName): Promise<void>;
  isRunning(name: ServiceName): Promise<boolean>;
}

const TIMEOUT_MS = 45_000;

export function serviceManager(platform = process.platform): ServiceManager {
  return platform === 'darwin' ? launchd() : systemd();
}

function launchd(): ServiceManager {
  // The login session's domain, since only there is the keychain unlocked.
  const domain = `gui/${userInfo().uid}`;
  const target = (name: ServiceName) => `${domain}/${launchdLabel(name)}`;
  const definitionPath = (name: ServiceName) =>
    join(homedir(), 'Library', 'LaunchAgents', `${launchdLabel(name)}.plist`);
  const { ask, order } = control(['launchctl'], "Log in at this Mac's own screen, then repeat the command.");
  const isLoaded = async (name: ServiceName) => !(await ask('print', target(name))).failed;
  return {
    definitionPath,
    render: renderPlist,
    async start(name) {
      await order('enable', target(name));
      await order('bootstrap', domain, definitionPath(name));
    },
    async stop(name) {
      // bootout returns before the job has gone, and until then a bootstrap fails.
      await ask('bootout', target(name));
      const deadline = Date.now() + TIMEOUT_MS;
      while (await isLoaded(name)) {
        if (Date.now() > deadline) return order('bootout', target(name));
        await sleep(200);
      }
    },
    isRunning: async (name) => /^\s*state = running/m.test((await ask('print', target(name))).stdout),
  };
}

function systemd(): ServiceManager {
  const folder = join(process.env['XDG_CONFIG_HOME'] || join(homedir(), '.config'), 'systemd', 'user');
  const { ask, order } = control(
    ['systemctl', '--user'],
    'Check `systemctl --user status`. Without systemd, run `calibrate serve` under a supervisor of your own.',
  );
  const isRunning = async (name: ServiceName) => !(await ask('is-active', systemdUnit(name))).failed;
  return {
    definitionPath: (name) => join(folder, systemdUnit(name)),
    render: renderUnit,
    async start(name) {
      await order('daemon-reload');
      await order('enable', '--now', systemdUnit(name));
    },
    async stop(name) {
      await ((await isRunning(name)) ? order : ask)('disable', '--now', systemdUnit(name));
    },
    isRunning,
  };
}

/** `ask` reports a failure, and `order` throws it. */
function control([program, ...prefix]: [string, ...string[]], remedy: string) {
  const ask = (...args: string[]) =>
    execa(program, [...prefix, ...args], { reject: false, stdin: 'ignore', timeout: TIMEOUT_MS });
  const order = async (...args: string[]) => {
    const { failed, command, stderr, shortMessage } = await ask(...args);
    if (failed)
      throw new ExplainedError({ problem: `${command} failed (${stderr || shortMessage}).`, remedy });
  };
  return { ask, order };
}
