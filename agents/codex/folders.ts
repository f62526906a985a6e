// The two folders that Codex is started in: the user's own, only to be asked, and a new one for all else.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { agentFolder } from '../../host/system/paths.ts';
import { inheritedEnvironment, pickVariables } from '../shared/environment.ts';
import type { Client } from '../shared/executables.ts';
import { createLoginLock } from '../shared/login-lock.ts';
import { askCodex, PASSED_THROUGH, type AppServer, type Invocation } from './app-server.ts';

export const codexHome = () => agentFolder('codex');

export const configFile = () => join(codexHome(), 'config.toml');

/** Each reaches a server, or a model, that a run could not account for. */
const TURNED_OFF = { apps: false, plugins: false, hooks: false, memories: false };

const loginLock = createLoginLock('codex-login');

/** Asks Codex about the user's own folder. No thread is started there, so no server or hook of theirs runs. */
export function askInUsersFolder<Result>(
  client: Client,
  ask: (server: AppServer) => Promise<Result>,
): Promise<Result> {
  const off = ['analytics.enabled', ...Object.keys(TURNED_OFF).map((name) => `features.${name}`)];
  const invocation = {
    command: [client.path, ...off.flatMap((key) => ['-c', `${key}=false`]), 'app-server'],
    cwd: '/',
    env: {
      ...inheritedEnvironment(),
      ...pickVariables([...PASSED_THROUGH, 'CODEX_HOME', 'DBUS_SESSION_BUS_ADDRESS']),
    },
  };
  return loginLock.withLogin(() => askCodex(invocation, ask), { alone: true });
}

export const ownFolderIn = (scratch: string) => join(scratch, 'codex');

/** Codex with a new folder and a new home, so with none of the user's rules, servers or login, and with these settings. */
export function inOwnFolder(
  client: Client,
  scratch: string,
  cwd: string,
  settings: Record<string, unknown> & { features?: object },
): Invocation {
  const [folder, home, tmp] = [ownFolderIn(scratch), join(scratch, 'home'), join(scratch, 'tmp')];
  for (const path of [folder, home, tmp]) mkdirSync(path, { recursive: true });
  writeFileSync(
    join(folder, 'config.toml'),
    stringify({
      cli_auth_credentials_store: 'ephemeral',
      analytics: { enabled: false },
      ...settings,
      features: { ...TURNED_OFF, ...settings.features },
    }),
  );
  return {
    command: [client.path, 'app-server'],
    cwd,
    env: { ...inheritedEnvironment(), HOME: home, CODEX_HOME: folder, TMPDIR: tmp },
  };
}

export const SCRIPTED_PROVIDER = 'scripted';

/** A provider with no login, so that nothing can be spent whatever else is set. */
export const scriptedProvider = (url: string) => ({
  model_provider: SCRIPTED_PROVIDER,
  model_providers: { [SCRIPTED_PROVIDER]: { name: 'Scripted', base_url: url } },
});
