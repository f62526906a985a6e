import { homedir } from 'node:os';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { AuthStatus, loginCauses } from '../../core/access/login.ts';
import { routeCauses } from '../../core/access/routes.ts';
import type { Cause } from '../../core/errors.ts';
import { loginEnvironment } from '../claude/environment.ts';
import type { Client } from '../claude/locate.ts';
import { readCached } from '../files.ts';
import { runBounded } from '../process/bounded.ts';
import { withLogin } from '../claude/login.ts';

const EnvBlock = z.object({ env: z.record(z.string(), z.unknown()) });
const FederationProfile = z.object({ authentication: z.object({ type: z.literal('oidc_federation') }) });

/** Metered routes and effort overrides in the shell and in the client's own files. Cheap enough for every trial. */
export function openRoutes(): Cause[] {
  const stateFile = join(process.env['CLAUDE_CONFIG_DIR'] || homedir(), '.claude.json');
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
