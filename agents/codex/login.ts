// Who would pay. Only Codex, in the user's own folder, ever opens their login. A trial is lent its access token, in
// memory, and so has no refresh token with which it could sign them out.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ExplainedError, type Cause } from '../../core/errors.ts';
import { pickVariables } from '../shared/environment.ts';
import type { Client } from '../shared/executables.ts';
import { Limit, readAllowance, readLimits, recordAsking } from './allowance.ts';
import { Config, Refused } from './app-server.ts';
import { executables } from './executables.ts';
import { askInUsersFolder, codexHome, configFile } from './folders.ts';

export const SIGN_IN = 'Run `codex login`, and sign in with ChatGPT.';

export const Account = z.object({
  account: z.object({ type: z.string(), planType: z.string().nullish() }).nullable(),
});

export interface Login {
  accessToken: string;
  chatgptAccountId: string;
  chatgptPlanType: string | null;
}

/** A trial is not given these. But the user's own sessions may use them, so they are not known to be on the plan. */
export function variableCauses(): Cause[] {
  return Object.keys(pickVariables(['CODEX_API_KEY', 'CODEX_ACCESS_TOKEN'])).map((name) => ({
    problem: `${name} is set, and could send Codex's calls down a metered route.`,
    remedy: `Run: unset ${name}`,
  }));
}

export function accountCauses({ account }: z.infer<typeof Account>): Cause[] {
  if (!account) return [{ problem: 'Codex is not signed in.', remedy: SIGN_IN }];
  if (account.type === 'chatgpt') return [];
  const route = account.type === 'apiKey' ? 'an API key' : account.type;
  return [
    { problem: `Codex would not use a ChatGPT login but ${route}, which is metered.`, remedy: SIGN_IN },
  ];
}

export const isStandardTier = (tier: unknown) => !tier || tier === 'default';

const ROUTES: [key: string, isSafe: (value: unknown) => boolean, effect: string][] = [
  ['model_provider', (name) => name === 'openai', 'another provider than your ChatGPT plan would be paid'],
  ['openai_base_url', () => false, 'calls would go to another server, which could be metered'],
  ['chatgpt_base_url', () => false, "your plan's limits would be read from another server"],
  ['service_tier', isStandardTier, 'the fast tier uses your allowance at about twice the rate'],
];

/** Judged by the files. What a flag does shows when a thread starts. */
export function routeCauses({ layers }: Config): Cause[] {
  return layers
    .filter(({ name, disabledReason }) => name.type !== 'sessionFlags' && !disabledReason)
    .flatMap(({ name, config }) =>
      ROUTES.filter(([key, isSafe]) => key in config && !isSafe(config[key])).map(([key, , effect]) => ({
        problem: `${key} is set in ${name.file ?? (name.dotCodexFolder ? join(name.dotCodexFolder, 'config.toml') : `Codex's ${name.type} settings`)}, so ${effect}.`,
        remedy: 'Remove that line.',
      })),
    );
}

const Claims = z.object({ 'https://api.openai.com/auth': z.object({ chatgpt_account_id: z.string() }) });

function accountIn(token: string): string | undefined {
  try {
    const claims: unknown = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
    return Claims.parse(claims)['https://api.openai.com/auth'].chatgpt_account_id;
  } catch {
    return undefined;
  }
}

const ASK_EVERY_MS = 15 * 60_000;

let last:
  { login: Login; limits: Limit[] | Refused; projectDir: string; files: string; atMs: number } | undefined;

/** Changes when the user signs in or out, or edits their settings. */
const stampOf = (projectDir: string) =>
  [join(codexHome(), 'auth.json'), configFile(), join(projectDir, '.codex', 'config.toml')]
    .map((path) => `${path} ${statSync(path, { throwIfNoEntry: false })?.mtimeMs}`)
    .join();

/** The login and its limits. Throws unless a ChatGPT plan alone would pay for the user's sessions in this project. */
export async function askLogin(client: Client, projectDir: string, { renew = false } = {}) {
  const causes = variableCauses();
  if (causes.length > 0) throw new ExplainedError(...causes);
  last = undefined;
  const found = await askInUsersFolder(client, async (server) => {
    const routes = routeCauses(
      await server.call('config/read', { cwd: projectDir, includeLayers: true }, Config),
    );
    if (routes.length > 0) throw new ExplainedError(...routes);
    const Status = z.object({ authToken: z.string().nullish() });
    const { authToken } = await server.call(
      'getAuthStatus',
      { includeToken: true, refreshToken: renew },
      Status,
    );
    const said = await server.call('account/read', {}, Account);
    const faults = accountCauses(said);
    if (faults.length > 0) throw new ExplainedError(...faults);
    const chatgptAccountId = accountIn(authToken ?? '');
    if (!authToken || !chatgptAccountId)
      throw new ExplainedError({ problem: "Codex's login is lost or was refused.", remedy: SIGN_IN });
    recordAsking();
    return {
      login: { accessToken: authToken, chatgptAccountId, chatgptPlanType: said.account?.planType ?? null },
      limits: await readLimits(server).catch((error: unknown) =>
        error instanceof Refused ? error : Promise.reject(error),
      ),
    };
  });
  return (last = { ...found, projectDir, files: stampOf(projectDir), atMs: Date.now() });
}

/** As `askLogin`, but a recent answer will do while the user's files are the same. */
export async function loginFor(client: Client, projectDir: string): Promise<Login> {
  const recent =
    last?.files === stampOf(projectDir) && Date.now() - last.atMs < ASK_EVERY_MS ? last : undefined;
  return (recent ?? (await askLogin(client, projectDir))).login;
}

let renewal: Promise<Login> | undefined;

/** For a trial whose token was refused. Another may have had it renewed already, or be at that now. */
export async function renewedLogin(client: Client, projectDir: string, refused: Login): Promise<Login> {
  if (last && last.login.accessToken !== refused.accessToken) return last.login;
  return (renewal ??= askLogin(client, projectDir, { renew: true })
    .then(({ login }) => login)
    .finally(() => (renewal = undefined)));
}

export async function askUsage(client: Client, sinceMs: number): Promise<void> {
  if (readAllowance().asked_at_ms >= Math.max(sinceMs, Date.now() - ASK_EVERY_MS)) return;
  await askLogin(await executables.same(client, false), last?.projectDir ?? '/');
}
