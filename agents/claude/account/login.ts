import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import type { Cause } from '../../../core/errors.ts';
import { readCached } from '../../../host/system/files.ts';
import { runBounded } from '../../../host/system/process.ts';
import { warn } from '../../../host/system/warn.ts';
import type { Client } from '../../shared/executables.ts';
import { createLoginLock } from '../../shared/login-lock.ts';
import { claudeConfigDir, claudeStateFile } from '../paths.ts';
import { loginEnvironment } from '../session/environment.ts';
import { AuthStatus, loginCauses, routeCauses } from './routes.ts';

const loginLock = createLoginLock('login', () => {
  const before = liveModel();
  return () => {
    const after = liveModel();
    if (after !== before)
      warn(
        `Claude Code changed "model" in ${settingsFile()} from ${before ?? 'nothing'} to ${after ?? 'nothing'}, as it may on its first start after an install or an upgrade. Put it back if you want to keep it.`,
      );
  };
});
export const waitForLogin = loginLock.waitForLogin;
export const withLogin = loginLock.withLogin;

const settingsFile = () => join(claudeConfigDir(), 'settings.json');
const liveModel = () => readCached(settingsFile(), z.object({ model: z.string() }))?.model;

const EnvBlock = z.object({ env: z.record(z.string(), z.unknown()) });
const FederationProfile = z.object({ authentication: z.object({ type: z.literal('oidc_federation') }) });

/** Metered routes and effort overrides in the shell and in the client's own files. Cheap enough for every trial. */
export function openRoutes(): Cause[] {
  const stateFile = claudeStateFile();
  return [
    ...routeCauses(process.env),
    ...routeCauses(readCached(stateFile, EnvBlock)?.env ?? {}, stateFile),
    ...federationCauses(),
  ];
}

export async function checkLogin(client: Client): Promise<Cause[]> {
  const ask = async (...flags: string[]) => {
    const options = { cwd: '/', env: loginEnvironment(), timeoutMs: 60_000, sweep: false };
    // Without --restricted it would answer for user settings that a trial ignores.
    const command = [client.path, '--restricted', 'auth', 'status', ...flags];
    return (await withLogin(() => runBounded(command, options))).stdout;
  };
  const [json, text] = await Promise.all([ask(), ask('--text')]);
  return loginCauses(parseStatus(json), text);
}

function parseStatus(json: string) {
  try {
    return AuthStatus.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}

function federationCauses(): Cause[] {
  const folder = join(homedir(), '.config', 'anthropic');
  const pointer = join(folder, 'active_config');
  const active = existsSync(pointer) ? readFileSync(pointer, 'utf8').trim() : 'default';
  if (!readCached(join(folder, 'configs', `${active}.json`), FederationProfile)) return [];
  return [
    {
      problem: `A federation profile is active in ${folder}, and it outranks your login.`,
      remedy: 'Deactivate that profile.',
    },
  ];
}
